#pragma once

#include <filesystem>
#include <string_view>

#include <sys/types.h>

#include "runtime/agent/keeper/cgroup_files.hpp"

// A v2 cgroup shares out CPU and memory only if it has no process of its own, so the agent and the
// keeper move to a leaf beside their tasks.
namespace heddle::keeper {

inline constexpr const char* agent_leaf = "heddle-agent";

/// The parent of tasks' cgroups, for a keeper in the v2 cgroup `own`.
std::filesystem::path unified_home(const std::filesystem::path& own);

/// Gives the children of `home` a controller. Moves this process, `agent` and their descendants to
/// the leaf, but changes nothing if any other process is in `home`. Throws `Error`.
void delegate_controller(const CgroupFiles& files, const std::filesystem::path& home,
                         std::string_view controller, pid_t agent);

}  // namespace heddle::keeper
