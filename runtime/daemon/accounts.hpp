#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

// This machine's users and groups. A look-up may block.
namespace heddle {

/// The uid in digits, if it has no name.
std::string name_of(uid_t uid);
std::string own_user_name();
std::optional<uid_t> uid_of(const std::string& user);
/// The primary one first. None for a user that has no account here.
std::vector<std::string> groups_of(const std::string& user);

}  // namespace heddle
