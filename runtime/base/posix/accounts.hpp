#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

// This machine's users and groups. A look-up may block.
namespace heddle {

struct LocalUser {
  std::string name;
  uid_t uid = 0;
  gid_t group = 0;
  std::string home;
};

/// If there is none, `errno` says why the name service has failed, or is 0.
std::optional<LocalUser> find_user(const std::string& name);
/// One that has no account is named by its uid, and has no home.
LocalUser user_of(uid_t uid);

std::string name_of(uid_t uid);
std::string own_user_name();
std::optional<uid_t> uid_of(const std::string& user);

/// The primary one first.
std::vector<gid_t> group_ids_of(const LocalUser& user);
/// The same by name. None for a user that has no account here.
std::vector<std::string> groups_of(const std::string& user);

}  // namespace heddle
