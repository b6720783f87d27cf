#include "tests/runtime/agent/keeper/fake_cgroups.hpp"

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::testing {

namespace fs = std::filesystem;

FakeCgroups::FakeCgroups(bool unified) : unified_{unified} {
  set("cgroup.controllers", "cpuset cpu memory\n");
  set("cgroup.subtree_control", "");
  set("cgroup.type", "domain\n");
  set("cgroup.procs", fmt::format("{}\n", ::getpid()));
}

keeper::CgroupSetup FakeCgroups::setup(const std::string& own) const {
  return {.state = folder_.path(),
          .keeper_id = "k",
          .agent = ::getpid(),
          .mounts = fmt::format("1 0 0:1 / {} rw - {}\n", service().parent_path().string(),
                                unified_ ? "cgroup2 none rw" : "cgroup none rw,cpu,devices,memory"),
          .memberships = (unified_ ? "0::" : "1:cpu,devices,memory:") + own + '\n'};
}

void FakeCgroups::set(const fs::path& file, std::string_view text) const {
  folder_.write((service() / file).string(), text);
}

std::string FakeCgroups::get(const fs::path& file) const {
  return keeper::read_kernel_file(service() / file);
}

void FakeCgroups::make(const fs::path& cgroup) const {
  std::vector<std::string> names{"cgroup.procs"};
  if (!unified_) {
    names.insert(names.end(), {"tasks", "cpu.shares", "devices.deny", "memory.limit_in_bytes",
                               "memory.memsw.limit_in_bytes", "memory.swappiness"});
    set(cgroup / "memory.oom_control", get(cgroup.parent_path() / "memory.oom_control"));
  }
  for (const auto& given : split_list(get(cgroup.parent_path() / "cgroup.subtree_control"), ' ')) {
    if (given == "cpu") names.emplace_back("cpu.weight");
    if (given == "memory") {
      names.insert(names.end(), {"memory.max", "memory.swap.max", "memory.oom.group"});
    }
  }
  for (const auto& name : names) {
    if (!absent.contains(name)) set(cgroup / name, "");
  }
}

void FakeCgroups::write(const fs::path& file, std::string_view text) const {
  if (file.filename() == "cgroup.subtree_control") {
    const bool is_root = !fs::exists(file.parent_path() / "cgroup.type");
    if (!is_root && !get(file.parent_path() / "cgroup.procs").empty()) throw Error{"it is busy"};
    set(file, fmt::format("{} {}", get(file), text.substr(1)));
  } else if (file.filename() == "cgroup.procs") {
    auto left = split_list(get("cgroup.procs"), '\n');
    std::erase(left, text);
    set("cgroup.procs", fmt::format("{}", fmt::join(left, "\n")));
    set(file, fmt::format("{}{}\n", get(file), text));
  } else {
    CgroupFiles::write(file, text);
  }
}

bool FakeCgroups::remove(const fs::path& cgroup) const {
  fs::remove_all(cgroup);
  return true;
}

}  // namespace heddle::testing
