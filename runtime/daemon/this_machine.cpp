#include "runtime/daemon/this_machine.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include <sched.h>
#include <unistd.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// This process's cgroup and all above it, in the v2 tree and in the v1 tree of `controller`.
std::vector<fs::path> enclosing_cgroups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships{root / "proc/self/cgroup"};
  for (std::string id, names, path; std::getline(memberships, id, ':') &&
                                    std::getline(memberships, names, ':') &&
                                    std::getline(memberships, path);) {
    if (!names.empty() && std::ranges::count(split_list(names), controller) == 0) continue;
    auto folder = root / "sys/fs/cgroup" / names;
    folders.push_back(folder);
    for (const auto& part : fs::path{path}.relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

/// Zero where there is none, as for "max".
double number_in(const fs::path& file, int position = 0) {
  std::ifstream text{file};
  double number = 0;
  for (int read = 0; read <= position; ++read) text >> number;
  return text ? number : 0;
}

void lower_to(double& amount, double limit, double divisor = 1) {
  if (limit > 0 && divisor > 0) amount = std::min(amount, limit / divisor);
}

}  // namespace

std::string reached_at(const std::string& listening, const std::string& advertised) {
  if (!advertised.empty()) return advertised;
  return listening == "0.0.0.0" || listening == "::" ? host_name() : listening;
}

double usable_cpus(const fs::path& root) {
  std::array<cpu_set_t, 16> allowed{};  // One set holds only 1,024.
  ::sched_getaffinity(0, sizeof allowed, allowed.data());
  double cpus = CPU_COUNT_S(sizeof allowed, allowed.data());
  for (const auto& cgroup : enclosing_cgroups(root, "cpu")) {
    lower_to(cpus, number_in(cgroup / "cpu.max"), number_in(cgroup / "cpu.max", 1));
    lower_to(cpus, number_in(cgroup / "cpu.cfs_quota_us"), number_in(cgroup / "cpu.cfs_period_us"));
  }
  return std::max(cpus, 1.0);  // Or it could not hold a task of the default size.
}

std::int64_t usable_memory_mb(const fs::path& root) {
  auto bytes = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  for (const auto& cgroup : enclosing_cgroups(root, "memory")) {
    lower_to(bytes, number_in(cgroup / "memory.max"));
    lower_to(bytes, number_in(cgroup / "memory.limit_in_bytes"));
  }
  return static_cast<std::int64_t>(bytes / limits::mib);
}

}  // namespace heddle
