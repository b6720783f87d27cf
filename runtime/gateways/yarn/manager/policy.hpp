#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/gateways/yarn/formats/call.hpp"
#include "runtime/manager/rights.hpp"

namespace heddle::yarn {

/// What the operator has decided about the gateway, and what it needs to know of this machine.
struct Policy {
  bool open = false;    ///< Beyond loopback.
  std::string account;  ///< For every caller who cannot prove its name.
  std::vector<std::string> fetch;

  uid_t manager_uid = 0;
  // These may block.
  std::function<std::string(uid_t)> name_of;
  std::function<std::vector<std::string>(const std::string& user)> groups_of;

  /// Never root. Root and the manager's own user are admins, since they can read its files anyway.
  Identity identify(const Caller& caller) const {
    const auto& uid = caller.uid;
    const bool is_proved = uid && *uid != 0 && name_of(*uid) == caller.claimed_user;
    Identity identity;
    identity.user = is_proved ? caller.claimed_user : account;
    identity.role = uid && (*uid == 0 || *uid == manager_uid) ? Role::admin : Role::user;
    identity.groups = groups_of(identity.user);
    return identity;
  }

  /// Where masters reach a node.
  std::string host_of(const std::string& name, const std::string& address) const {
    if (!open) return "127.0.0.1";
    return address.empty() ? name : address;
  }
};

}  // namespace heddle::yarn
