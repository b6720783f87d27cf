#pragma once

#include <span>

#include "runtime/agent/keeper/cgroup_files.hpp"
#include "runtime/agent/keeper/cgroup_mounts.hpp"
#include "runtime/agent/keeper/launcher.hpp"

namespace heddle::keeper {

/// Keeps the processes of a cgroup from opening or making these nodes, for as long as it exists.
/// What its ancestors deny stays denied. Throws `Error`.
void deny_devices(const CgroupFiles& files, const CgroupFolder& cgroup,
                  std::span<const Launcher::DeviceNode> nodes);

}  // namespace heddle::keeper
