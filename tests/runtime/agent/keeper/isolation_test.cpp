// Against the real kernel, in cgroups beneath the test's own.

#include <algorithm>
#include <csignal>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "runtime/agent/keeper/cgroups/cgroups.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "tests/runtime/agent/keeper/node.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;
using Catch::Contains;
using keeper::CgroupFolder;
using keeper::read_kernel_file;

constexpr Launcher::DeviceNode dev_zero{.major = 1, .minor = 5};
constexpr Launcher::DeviceNode dev_full{.major = 1, .minor = 7};

constexpr auto list_open_devices = R"(
  for name in zero full null; do
    if true < /dev/$name; then printf 'r-%s ' $name; fi
    if true > /dev/$name; then printf 'w-%s ' $name; fi
  done)";

constexpr auto use_256_mib = "dd if=/dev/zero of=/dev/null bs=256M count=1";

std::vector<CgroupFolder> cgroups_of(pid_t pid, const char* controller) {
  return keeper::find_cgroups(controller, read_kernel_file("/proc/self/mountinfo"),
                              read_kernel_file(fmt::format("/proc/{}/cgroup", pid)));
}

/// The cgroups that a task is in and this test is not.
std::set<fs::path> own_cgroups_of(const keeper::Process& task) {
  std::set<fs::path> folders;
  for (const auto* controller : {"cpu", "devices", "memory"}) {
    for (const auto& cgroup : cgroups_of(task.pid, controller)) folders.insert(cgroup.path);
    for (const auto& cgroup : cgroups_of(::getpid(), controller)) folders.erase(cgroup.path);
  }
  return folders;
}

TEST_CASE("a task cannot open the devices that it is denied") {
  const auto* type = GENERATE("cgroup", "cgroup2");
  CAPTURE(type);
  Node node;
  node.show_only_mounts(type);
  if (!node.enforces("devices")) return;
  const auto open_to = [&](const std::vector<Launcher::DeviceNode>& denied) {
    const auto key = node.start(node.script(list_open_devices), denied);
    const auto outcome = node.await(key);
    return outcome.message + node.out(key);
  };
  const auto all = "r-zero w-zero r-full w-full r-null w-null "s;
  CHECK(open_to({dev_zero, dev_full}) == "r-null w-null ");
  CHECK(open_to({dev_zero}) == "r-full w-full r-null w-null ");
  CHECK(open_to({}) == all);
  CHECK(open_to({{.block = true, .major = 1, .minor = 5}, {.major = 2, .minor = 5}}) == all);

  std::vector<Launcher::DeviceNode> many(1000, dev_full);
  for (std::uint32_t minor = 0; minor < 999; ++minor) many[minor] = {.major = 195, .minor = minor};
  CHECK(open_to(many) == "r-zero w-zero r-null w-null ");

  const auto copy = node.start(node.command({"mknod", "zero", "c", "1", "5"}), {dev_zero});
  CHECK(node.await(copy).exit_code == 1);
  CHECK_THAT(node.launcher().read_output(copy, {}).err, Contains("Operation not permitted"));
}

TEST_CASE("on v1, a denial that a wildcard would override is an error") {
  Node node;
  node.show_only_mounts("cgroup");
  if (!node.enforces("devices")) return;
  const keeper::CgroupFiles files;
  const auto own = cgroups_of(::getpid(), "devices").at(0);
  const auto name = node.folder().path().filename();
  const keeper::TaskCgroup parent{files, {.devices = own}, name, {.denied = {dev_full}}};
  const CgroupFolder home{own.path / name};
  files.write(home.path / "devices.deny", "a");
  const auto allowed_after_denial = [&] {
    const keeper::TaskCgroup task{files, {.devices = home}, "task", {.denied = {dev_zero}}};
    return read_kernel_file(home.path / "task/devices.list");
  };

  files.write(home.path / "devices.allow", "c 1:5 rw");
  files.write(home.path / "devices.allow", "c *:* m");
  CHECK(allowed_after_denial() == "c *:* m\n");
  if (read_kernel_file(own.path / "devices.list") != "a *:* rwm\n") {
    WARN("SKIPPED: the test's own cgroup may not allow a wildcard");
    return;
  }
  files.write(home.path / "devices.allow", "c 1:* rw");
  CHECK_THROWS_WITH(allowed_after_denial(), Contains("c 1:5") && Contains("'c 1:* rw'"));
}

TEST_CASE("a task that passes its memory limit ends as out_of_memory") {
  Node node;
  if (!node.enforces("memory")) return;
  auto launch = node.script(use_256_mib);
  launch.memory_limit_mb = 32;

  SECTION("in its first process") { launch.command.back() = "exec "s + use_256_mib; }
  SECTION("in a child, though the script succeeds") { launch.command.back() += "; true"; }
  SECTION("in a child, though the script would go on") {
    launch.command.back() = "trap '' TERM; "s + use_256_mib + "; sleep 1000";
  }
  SECTION("before its program has started") {
    launch.memory_limit_mb = 1;
    launch.command.resize(18, std::string(100'000, 'x'));
  }
  const auto outcome = node.run(launch);
  CHECK(outcome.state == State::out_of_memory);
  CHECK(outcome.exit_code == 137);
  CHECK_THAT(outcome.message, Contains(fmt::format("limit of {} MiB", launch.memory_limit_mb)));
  CHECK(node.run(node.script(use_256_mib)).state == State::succeeded);
}

TEST_CASE("a task within its memory limit ends in its own way") {
  Node node;
  if (!node.enforces("memory")) return;
  const auto run = [&](const std::string& script, std::int64_t limit) {
    auto launch = node.script(script);
    launch.memory_limit_mb = limit;
    return node.run(launch);
  };
  CHECK(run(use_256_mib, 512).state == State::succeeded);
  CHECK(run(use_256_mib, INT64_MAX).state == State::succeeded);
  CHECK(run("kill -KILL $$", 32).state == State::failed);
}

TEST_CASE("a task's cgroup has its CPU weight and its limit on swap") {
  Node node;
  if (!node.enforces("cpu") || !node.enforces("memory")) return;
  auto launch = node.script("echo $$; exec sleep 1000");
  launch.cpus = 2.5;
  launch.memory_limit_mb = 64;
  launch.kill_grace = 0ms;
  const auto task = node.await_pids(node.start(launch), 1).front();

  const auto cpu = cgroups_of(task.pid, "cpu").at(0);
  CHECK(read_kernel_file(cpu.path / (cpu.unified ? "cpu.weight" : "cpu.shares")) ==
        (cpu.unified ? "250\n" : "2560\n"));
  const auto memory = cgroups_of(task.pid, "memory").at(0);
  const auto swap =
      memory.path / (memory.unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes");
  if (!fs::exists(swap)) {
    WARN("SKIPPED: this kernel does not count swap");
    return;
  }
  CHECK(read_kernel_file(swap) == (memory.unified ? "0\n" : "67108864\n"));
}

TEST_CASE("however a task ends, it leaves no process and no cgroup") {
  const auto* type = GENERATE("cgroup", "cgroup2");
  CAPTURE(type);
  Node node;
  node.show_only_mounts(type);
  if (!node.enforces("devices")) return;
  // Without its parent and its environment, only the cgroup tells whose the second process is.
  auto launch = node.script(R"(
    trap '' TERM; echo $$
    (env -i setsid sh -c 'echo $$; exec sleep 1000' &)
    until [ -e go ]; do sleep 0.01; done)");
  launch.memory_limit_mb = 64;
  launch.kill_grace = 10ms;
  const auto processes = node.await_pids(node.start(launch, {dev_full}), 2);
  const auto cgroups = own_cgroups_of(processes[1]);
  REQUIRE_FALSE(cgroups.empty());
  for (const auto& cgroup : cgroups) fs::create_directories(cgroup / "made/by-the-task");
  const pid_t keeper = node.keeper().pid;
  const pid_t shepherd = processes[0].parent;

  SECTION("by itself") { node.folder().write("go", ""); }
  SECTION("stopped") { node.launcher().stop(launch.key); }
  SECTION("with its keeper killed") { ::kill(keeper, SIGKILL); }
  SECTION("with its shepherd killed") { ::kill(shepherd, SIGKILL); }
  SECTION("with both killed") {
    ::kill(keeper, SIGSTOP);
    ::kill(shepherd, SIGKILL);
    ::kill(keeper, SIGKILL);
  }
  node.await(launch.key);
  CHECK(std::ranges::none_of(processes, is_alive));
  for (const auto& cgroup : cgroups) CHECK_FALSE(fs::exists(cgroup));
}

TEST_CASE("with no cgroups, the keeper says so and tasks run without limits") {
  Node node;
  node.show_only_mounts("none");
  const auto opened = node.open(true);
  CHECK(opened.enforces.empty());
  CHECK_THAT(opened.why_not,
             Contains("cpu, devices and memory are not enforced: no cpu cgroup is mounted"));

  auto launch = node.script(use_256_mib);
  launch.memory_limit_mb = 32;
  CHECK(node.await(node.start(launch, {dev_zero})).state == State::succeeded);
}

TEST_CASE("a user without the rights is told what to do") {
  const TempFolder state;
  fs::permissions(state.path(), fs::perms::all);
  const keeper::CgroupFiles files;
  const keeper::CgroupSetup setup{.state = state.path(),
                                  .keeper_id = state.path().filename(),
                                  .mounts = read_kernel_file("/proc/self/mountinfo"),
                                  .memberships = read_kernel_file("/proc/self/cgroup")};
  constexpr uid_t nobody = 65534;
  if (::geteuid() != 0 || ::seteuid(nobody) != 0) {
    WARN("SKIPPED: only root can become another user");
    return;
  }
  const keeper::Cgroups cgroups{files, setup};
  REQUIRE(::seteuid(0) == 0);
  CHECK(cgroups.enforces().empty());
  CHECK_THAT(cgroups.why_not(), Contains("as root") && Contains("Delegate=yes"));
}

}  // namespace
}  // namespace heddle::testing
