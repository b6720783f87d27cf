#pragma once

#include <filesystem>

namespace heddle {

/// The whole of `heddle-keeper`, which only a launcher runs. It forks, so call it before any thread
/// is started, and exit with what it returns. It uses the cgroup hierarchies that `mounts` lists.
int run_keeper(const std::filesystem::path& state,
               const std::filesystem::path& mounts = "/proc/self/mountinfo");

}  // namespace heddle
