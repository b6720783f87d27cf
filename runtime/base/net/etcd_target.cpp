#include "runtime/base/net/etcd_target.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::etcd {
namespace {

/// Removes and returns what follows the first `mark`.
std::string_view take_after(std::string_view& text, char mark) {
  const auto at = text.find(mark);
  if (at == std::string_view::npos) return {};
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

void set_option(Target& target, std::string_view setting) {
  static const std::map<std::string, std::string Target::*> texts{
      {"ca", &Target::ca_file},
      {"cert", &Target::certificate_file},
      {"key", &Target::key_file},
      {"user", &Target::user},
      {"password-file", &Target::password_file}};
  const auto value = take_after(setting, '=');
  const auto name = to_lower(setting);
  if (name == "compact" && (value == "true" || value == "false")) {
    target.compacts = value == "true";
  } else if (texts.contains(name) && !value.empty()) {
    target.*texts.at(name) = value;
  } else {
    throw Error{
        fmt::format("{} is none of ca=FILE, cert=FILE, key=FILE, user=NAME, password-file=FILE and "
                    "compact=false",
                    quote(name))};
  }
}

}  // namespace

Target parse_target(std::string_view url) {
  const auto colon = url.find("://");
  const auto scheme = to_lower(url.substr(0, colon));
  if (colon == std::string_view::npos || (scheme != "etcd" && scheme != "etcds"))
    throw Error{"write etcd://HOST:PORT,HOST:PORT,..., or etcds:// for TLS"};

  Target target;
  auto rest = url.substr(colon + 3);
  for (const auto& setting : split_list(take_after(rest, '?'), '&')) set_option(target, setting);
  // It would show in every list of processes.
  if (rest.find('@') != std::string_view::npos)
    throw Error{"give a user as ?user=NAME&password-file=FILE"};
  if (rest.find("://") != std::string_view::npos)
    throw Error{"only the first member has etcd:// before it"};
  const auto folders = split_list(take_after(rest, '/'), '/');
  target.prefix = folders.empty() ? "/heddle/" : fmt::format("/{}/", fmt::join(folders, "/"));
  for (const auto& member : split_list(rest)) target.members.push_back(parse_address(member));

  if (target.members.empty() || std::ranges::any_of(target.members, &Address::is_unix))
    throw Error{"name etcd's members as HOST:PORT, with commas between"};
  if (target.certificate_file.empty() != target.key_file.empty())
    throw Error{"cert and key go together"};
  if (target.user.empty() != target.password_file.empty())
    throw Error{"user and password-file go together"};
  target.uses_tls = scheme == "etcds" || !target.ca_file.empty() || !target.key_file.empty();
  return target;
}

}  // namespace heddle::etcd
