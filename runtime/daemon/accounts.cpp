#include "runtime/daemon/accounts.hpp"

#include <cerrno>

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

namespace heddle {
namespace {

/// Calls one of the C library's look-ups, with as large a buffer as it turns out to need.
template <class Entry, class Key>
std::optional<Entry> look_up(int (*find)(Key, Entry*, char*, std::size_t, Entry**), Key key,
                             std::vector<char>& buffer) {
  Entry entry{};
  Entry* found = nullptr;
  while (find(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) {
    buffer.resize(buffer.size() * 2);
  }
  return found ? std::optional{entry} : std::nullopt;
}

constexpr std::size_t usual_entry_bytes = 4096;

}  // namespace

std::string name_of(uid_t uid) {
  std::vector<char> buffer(usual_entry_bytes);
  const auto account = look_up(::getpwuid_r, uid, buffer);
  return account ? account->pw_name : std::to_string(uid);
}

std::string own_user_name() { return name_of(::geteuid()); }

std::optional<uid_t> uid_of(const std::string& user) {
  std::vector<char> buffer(usual_entry_bytes);
  const auto account = look_up(::getpwnam_r, user.c_str(), buffer);
  return account ? std::optional{account->pw_uid} : std::nullopt;
}

std::vector<std::string> groups_of(const std::string& user) {
  std::vector<char> buffer(usual_entry_bytes);
  const auto account = look_up(::getpwnam_r, user.c_str(), buffer);
  if (!account) return {};

  std::vector<gid_t> ids;
  int count = 64;
  do {
    ids.resize(count);
  } while (::getgrouplist(user.c_str(), account->pw_gid, ids.data(), &count) < 0);
  ids.resize(count);

  std::vector<std::string> names;
  for (const auto id : ids) {
    const auto group = look_up(::getgrgid_r, id, buffer);
    names.push_back(group ? group->gr_name : std::to_string(id));
  }
  return names;
}

}  // namespace heddle
