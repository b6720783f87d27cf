#pragma once

#include <memory>

#include "runtime/gateways/yarn/manager/policy.hpp"

namespace heddle {
struct ManagerContext;
}

namespace heddle::yarn {

/// What YARN's clients take for a resource manager. It translates, and leaves every decision to the
/// manager's own operations and actors. It must go before the manager does.
std::unique_ptr<Service> make_gateway(ManagerContext& manager, Policy policy);

}  // namespace heddle::yarn
