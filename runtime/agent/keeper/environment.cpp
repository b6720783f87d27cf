#include "runtime/agent/keeper/environment.hpp"

#include <pwd.h>
#include <unistd.h>

#include "protocol/model/task_context.hpp"
#include "runtime/base/posix/host_name.hpp"

namespace heddle::keeper {
namespace {

using Value = std::optional<std::string>;

struct Login {
  std::string name;
  std::string home;
};

/// Of this process's user. It is looked up only for a task that needs it, and then remembered.
const Login& own_login() {
  static std::map<uid_t, Login> logins;
  const auto [known, is_new] = logins.try_emplace(::geteuid());
  if (!is_new) return known->second;
  const auto* const entry = ::getpwuid(known->first);
  return known->second = entry != nullptr ? Login{entry->pw_name, entry->pw_dir}
                                          : Login{std::to_string(known->first), "/"};
}

bool is_folder_with(int rights, const Value& path) {
  return path && !path->empty() && ::access((*path + "/.").c_str(), rights) == 0;
}

/// Kerberos also has caches that are no files, which only it can judge.
bool is_missing_file(std::string_view cache) {
  if (cache.starts_with("FILE:")) cache.remove_prefix(cache.find(':') + 1);
  return cache.starts_with('/') && ::access(std::string{cache}.c_str(), R_OK) != 0;
}

Value true_value(std::string_view name, const Value& inherited, const std::string& user) {
  if (name == "HOSTNAME") return host_name();
  if (name == "HOME") return is_folder_with(X_OK, inherited) ? inherited : own_login().home;
  if (name == "USER" || name == "LOGNAME") {
    if (!inherited) return own_login().name;
    return to_number<uid_t>(user) ? inherited : user;  // A user with no account has a number.
  }
  if (name == "KRB5CCNAME") return inherited && is_missing_file(*inherited) ? Value{} : inherited;
  return is_folder_with(W_OK | X_OK, inherited) ? inherited : Value{};  // TMPDIR and its kin.
}

}  // namespace

std::vector<std::string> environment_of(const Launch& launch) {
  const auto given = [&](const std::string& name) {
    const auto found = launch.env.find(name);
    return found == launch.env.end() ? Value{} : found->second;
  };
  const auto from_node = split_list(given(from_node_variable).value_or(""));

  std::vector<std::string> entries;
  entries.reserve(launch.env.size() + from_node.size());
  for (const auto& [name, value] : launch.env) {
    if (name != from_node_variable && std::ranges::find(from_node, name) == from_node.end())
      entries.emplace_back(name + '=').append(value);
  }
  for (const auto& name : from_node) {
    if (const auto value = true_value(name, given(name), launch.user))
      entries.emplace_back(name + '=').append(*value);
  }
  return entries;
}

}  // namespace heddle::keeper
