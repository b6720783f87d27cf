#include "runtime/base/posix/accounts.hpp"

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
  int fault = 0;
  buffer.resize(4096);
  while ((fault = find(key, &entry, buffer.data(), buffer.size(), &found)) == ERANGE)
    buffer.resize(buffer.size() * 2);
  errno = fault;
  return found ? std::optional{entry} : std::nullopt;
}

template <class Key>
std::optional<LocalUser> look_up_user(int (*find)(Key, passwd*, char*, std::size_t, passwd**),
                                      Key key) {
  std::vector<char> buffer;
  const auto entry = look_up(find, key, buffer);
  if (!entry) return std::nullopt;
  return LocalUser{entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir};
}

}  // namespace

std::optional<LocalUser> find_user(const std::string& name) {
  errno = 0;
  // The C library would cut the name short at a NUL, and find someone else.
  if (name.find('\0') != std::string::npos) return std::nullopt;
  return look_up_user(::getpwnam_r, name.c_str());
}

LocalUser user_of(uid_t uid) {
  return look_up_user(::getpwuid_r, uid).value_or(LocalUser{std::to_string(uid), uid});
}

std::string name_of(uid_t uid) { return user_of(uid).name; }

std::string own_user_name() { return name_of(::geteuid()); }

std::optional<uid_t> uid_of(const std::string& user) {
  const auto account = find_user(user);
  return account ? std::optional{account->uid} : std::nullopt;
}

std::vector<gid_t> group_ids_of(const LocalUser& user) {
  std::vector<gid_t> ids;
  int count = 64;
  do {
    ids.resize(count);
  } while (::getgrouplist(user.name.c_str(), user.group, ids.data(), &count) < 0);
  ids.resize(count);
  return ids;
}

std::vector<std::string> groups_of(const std::string& user) {
  const auto account = find_user(user);
  if (!account) return {};
  std::vector<std::string> names;
  for (std::vector<char> buffer; const auto id : group_ids_of(*account)) {
    const auto group = look_up(::getgrgid_r, id, buffer);
    names.push_back(group ? group->gr_name : std::to_string(id));
  }
  return names;
}

}  // namespace heddle
