#include "runtime/gateways/yarn/manager/policy.hpp"

namespace heddle::yarn {

Identity Policy::identify(const Caller& caller) const {
  const auto& uid = caller.uid;
  const bool is_proved = uid && *uid != 0 && name_of(*uid) == caller.claimed_user;
  Identity identity;
  identity.user = is_proved ? caller.claimed_user : account;
  identity.role = uid && (*uid == 0 || *uid == manager_uid) ? Role::admin : Role::user;
  identity.groups = groups_of(identity.user);
  return identity;
}

std::string Policy::host_of(const std::string& name, const std::string& address) const {
  if (!open) return "127.0.0.1";
  return address.empty() ? name : address;
}

}  // namespace heddle::yarn
