#pragma once

#include <string>
#include <vector>

// This machine's users and groups. A look-up may block.
namespace heddle {

/// The uid in digits, if it has no name.
std::string own_user_name();
/// The primary one first. None for a user that has no account here.
std::vector<std::string> groups_of(const std::string& user);

}  // namespace heddle
