#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace heddle::keeper {

/// A cgroup, as a folder of a mounted hierarchy.
struct CgroupFolder {
  std::filesystem::path path;
  bool unified = false;  ///< Of cgroup v2, or else of v1.
  bool operator==(const CgroupFolder&) const = default;
};

/// A process's cgroups that could have `controller`, v1's before v2's. `mounts` and `memberships`
/// are the texts of its /proc/PID/mountinfo and /proc/PID/cgroup.
std::vector<CgroupFolder> find_cgroups(std::string_view controller, std::string_view mounts,
                                       std::string_view memberships);

}  // namespace heddle::keeper
