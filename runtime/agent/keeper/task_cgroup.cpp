#include "runtime/agent/keeper/task_cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/device_filter.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t megabyte = limits::mib;

/// One CPU weighs what the kernel gives an ordinary process.
struct WeightScale {
  const char* file;
  double for_one_cpu;
  double least;
  double most;
};
constexpr WeightScale v1_shares{"cpu.shares", 1024, 2, 262'144};
constexpr WeightScale v2_weight{"cpu.weight", 100, 1, 10'000};

bool is_there(const fs::path& file) { return ::access(file.c_str(), F_OK) == 0; }

std::int64_t number_in(const fs::path& file) {
  return std::strtoll(read_kernel_file(file).c_str(), nullptr, 10);
}

}  // namespace

std::int64_t bytes_in(std::int64_t megabytes) {
  return std::min(megabytes, INT64_MAX / 2 / megabyte) * megabyte;
}

void limit_memory(const CgroupFiles& files, const CgroupFolder& cgroup, std::int64_t bytes) {
  const auto limit = std::to_string(bytes);
  const auto set = [&](const char* file, std::string_view text) {
    files.write(cgroup.path / file, text);
  };
  if (cgroup.unified) {
    set("memory.max", limit);
    if (is_there(cgroup.path / "memory.swap.max")) set("memory.swap.max", "0");
    return;
  }
  constexpr const char* with_swap = "memory.memsw.limit_in_bytes";
  const bool counts_swap = is_there(cgroup.path / with_swap);
  // That limit may never be the lower of the two.
  if (counts_swap && number_in(cgroup.path / with_swap) < bytes) set(with_swap, limit);
  set("memory.limit_in_bytes", limit);
  if (counts_swap) {
    set(with_swap, limit);
  } else {
    set("memory.swappiness", "0");
  }
  // This is inherited, and would leave a task hanging at its limit.
  if (counter_in(cgroup.path / "memory.oom_control", "oom_kill_disable") != 0)
    set("memory.oom_control", "0");
}

TaskCgroup::TaskCgroup(const CgroupFiles& files, const CgroupHomes& homes, const std::string& name,
                       const TaskLimits& limits)
    : files_{files} {
  try {
    if (homes.cpu) weigh(make_part(*homes.cpu, name), limits.cpus);
    if (homes.devices && !limits.denied.empty()) {
      deny_devices(files, make_part(*homes.devices, name), limits.denied);
    }
    if (homes.memory) confine_memory(make_part(*homes.memory, name), limits.memory_mb);
  } catch (...) {
    remove();
    throw;
  }
}

bool TaskCgroup::join() const noexcept {
  return std::ranges::all_of(
      parts_, [](const Part& part) { return ::write(part.entrance.get(), "0", 1) == 1; });
}

bool TaskCgroup::reached_memory_limit() const {
  if (!memory_ || !limits_memory()) return false;
  const auto& folder = memory_->path;
  if (memory_->unified) return counter_in(folder / "memory.events", "oom") > 0;
  const auto peak = std::max(number_in(folder / "memory.max_usage_in_bytes"),
                             number_in(folder / "memory.memsw.max_usage_in_bytes"));
  return peak > memory_bytes_ - megabyte / 2;  // The request that failed may be of several pages.
}

bool TaskCgroup::was_killed_for_memory() const {
  if (!memory_) return false;
  const auto* counters = memory_->unified ? "memory.events" : "memory.oom_control";
  return counter_in(memory_->path / counters, "oom_kill") > 0;
}

CgroupFolder TaskCgroup::make_part(const CgroupFolder& home, const std::string& name) {
  CgroupFolder cgroup{home.path / name, home.unified};
  if (std::ranges::count(parts_, cgroup.path, &Part::folder) > 0) return cgroup;
  files_.make(cgroup.path);
  auto& part = parts_.emplace_back(Part{cgroup.path});
  // A thread that moves itself skips a node-wide lock, which can wait for an RCU grace period.
  const auto entrance = cgroup.path / (cgroup.unified ? "cgroup.procs" : "tasks");
  part.entrance = Descriptor{::open(entrance.c_str(), O_WRONLY | O_CLOEXEC)};
  if (part.entrance) return cgroup;
  const auto cause = system_message();
  throw Error{fmt::format("cannot open {} ({})", printable(entrance.string()), cause)};
}

void TaskCgroup::weigh(const CgroupFolder& cgroup, double cpus) const {
  const auto& scale = cgroup.unified ? v2_weight : v1_shares;
  const auto weight = scale.for_one_cpu * (cpus > 0 ? cpus : 1);
  files_.write(cgroup.path / scale.file,
               std::to_string(std::lround(std::clamp(weight, scale.least, scale.most))));
}

void TaskCgroup::confine_memory(const CgroupFolder& cgroup, std::int64_t megabytes) {
  memory_ = cgroup;
  memory_bytes_ = bytes_in(megabytes);
  if (megabytes > 0) limit_memory(files_, cgroup, memory_bytes_);
  const auto together = cgroup.path / "memory.oom.group";
  if (cgroup.unified && is_there(together)) files_.write(together, "1");
}

void TaskCgroup::remove() noexcept {
  for (auto& part : parts_) {
    part.entrance = {};
    if (files_.remove(part.folder)) continue;
    std::fprintf(stderr, "heddle-keeper: a process hangs in %s\n", part.folder.c_str());
  }
}

}  // namespace heddle::keeper
