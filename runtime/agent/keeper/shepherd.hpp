#pragma once

#include <string>

#include "runtime/agent/keeper/cgroups/cgroups.hpp"
#include "runtime/agent/keeper/leases.hpp"
#include "runtime/agent/keeper/logs/logs.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle::keeper {

/// The whole of a shepherd process, which runs its keeper's tasks one after another. It is their
/// subreaper, so whatever a task starts stays its descendant, and the task is over when it has no
/// child. Returns when the keeper hangs up, having killed any task that it had.
void run_shepherd(Descriptor keeper, const Cgroups& cgroups, const Logs& logs, const Leases& leases,
                  const std::string& keeper_id);

}  // namespace heddle::keeper
