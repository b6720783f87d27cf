#include <algorithm>

#include <catch2/catch.hpp>

#include "tests/runtime/agent/keeper/node.hpp"

namespace heddle::testing {
namespace {

struct Workload {
  const char* name;
  const char* mounts;
  std::int64_t memory_limit_mb = 0;
  std::uint32_t denied = 0;
  const char* user = "";
};

double seconds_for(Node& node, const Workload& workload) {
  std::vector<Launcher::DeviceNode> denied(workload.denied, {.major = 195});
  for (std::uint32_t minor = 0; minor < workload.denied; ++minor) denied[minor].minor = minor;
  int started = 0;
  const auto start_one = [&] {
    if (++started > 1000) return;
    auto launch = node.command({"/bin/true"});
    launch.memory_limit_mb = workload.memory_limit_mb;
    launch.user = workload.user;
    launch.cwd = "/";
    node.start(launch, denied);
  };
  node.on_ended = [&](const AttemptKey& key) {
    node.launcher().forget(key);
    start_one();
  };
  const auto began = std::chrono::steady_clock::now();
  while (started < 8) start_one();
  node.run_until([&] { return node.outcomes.size() == 1000; });
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - began}.count();
}

// Hidden: run it by its tag. Workloads take turns, so that a change in the node's load hits all.
TEST_CASE("1000 runs of /bin/true, 8 at a time", "[.speed]") {
  const std::vector<Workload> workloads{{"no cgroups", "none"},
                                        {"v1", "cgroup"},
                                        {"v1, as nobody", "cgroup", 0, 0, "nobody"},
                                        {"v1, a memory limit, 8 devices denied", "cgroup", 64, 8},
                                        {"v2, a memory limit, 8 devices denied", "cgroup2", 64, 8}};
  std::map<std::string, std::vector<double>> times;
  for (int round = 0; round < 7; ++round) {
    for (const auto& workload : workloads) {
      Node node;
      node.show_only_mounts(workload.mounts);
      const auto seconds = seconds_for(node, workload);
      for (const auto& [key, outcome] : node.outcomes) REQUIRE(outcome.state == State::succeeded);
      const auto enforced = Catch::Detail::stringify(node.open(true).enforces);
      times[workload.name + (", enforcing " + enforced)].push_back(seconds);
    }
  }
  for (auto& [name, seconds] : times) {
    std::ranges::sort(seconds);
    WARN(name << ": median " << seconds[seconds.size() / 2] << " s, from " << seconds.front()
              << " to " << seconds.back());
  }
}

}  // namespace
}  // namespace heddle::testing
