#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "runtime/base/net/address.hpp"

// What this process can find out about where it runs. `root` stands in for "/".
namespace heddle {

/// The host at which others reach what listens on this one, unless another is `advertised`.
std::string reached_at(const std::string& listening, const std::string& advertised);

/// The CPUs that it may run on, or its cgroup's quota if that is less.
double usable_cpus(const std::filesystem::path& root = "/");

/// The machine's memory, or its cgroup's limit if that is less.
std::int64_t usable_memory_mb(const std::filesystem::path& root = "/");

}  // namespace heddle
