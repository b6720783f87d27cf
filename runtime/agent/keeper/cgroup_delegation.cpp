#include "runtime/agent/keeper/cgroup_delegation.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/processes.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;

bool file_lists(const fs::path& file, std::string_view word) {
  return std::ranges::count(split_list(read_kernel_file(file), ' '), word) > 0;
}

void vacate(const CgroupFiles& files, const fs::path& home, pid_t agent) {
  const auto residents = find_processes(read_kernel_file(home / "cgroup.procs"));
  if (residents.empty()) return;
  const auto ours = with_descendants(find_processes(fmt::format("{} {}", ::getpid(), agent)));
  for (const auto& resident : residents) {
    if (std::ranges::count(ours, resident.pid, &Process::pid) > 0) continue;
    throw Error{fmt::format("the agent shares the cgroup {} with process {}",
                            printable(home.string()), resident.pid)};
  }
  files.make(home / agent_leaf);
  for (const auto& resident : residents) {
    try {
      files.write(home / agent_leaf / "cgroup.procs", std::to_string(resident.pid));
    } catch (const Error&) {
      if (find_process(resident.pid)) throw;
    }
  }
}

}  // namespace

fs::path unified_home(const fs::path& own) {
  return own.filename() == agent_leaf ? own.parent_path() : own;
}

void delegate_controller(const CgroupFiles& files, const fs::path& home,
                         std::string_view controller, pid_t agent) {
  if (file_lists(home / "cgroup.subtree_control", controller)) return;
  if (!file_lists(home / "cgroup.controllers", controller)) {
    throw Error{
        fmt::format("the cgroup {} has no {} controller", printable(home.string()), controller)};
  }
  // The hierarchy's root, which alone has no type, may keep its processes.
  if (!read_kernel_file(home / "cgroup.type").empty()) vacate(files, home, agent);
  files.write(home / "cgroup.subtree_control", fmt::format("+{}", controller));
}

}  // namespace heddle::keeper
