// A manager that cannot write refuses new work, and harms none that it has.

#include <csignal>

#include <sys/resource.h>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

/// Too little for one page of the store and its header, but enough for what the manager logs.
constexpr rlim_t no_room = 4096;

bool limit_files(pid_t process, rlim_t bytes) {
  const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
  return ::prlimit(process, RLIMIT_FSIZE, &limit, nullptr) == 0;
}

TEST_CASE_METHOD(Cluster, "while the store cannot be written, tasks go on and none starts") {
  auto* manager = &start_manager();
  start_agent("a1");
  const auto running = submit("--cpus 2", "echo $$ > pid; await go; echo kept; exit 5");
  const auto process = pid_in("pid");
  const auto queued = submit("", "echo once >> ran");

  REQUIRE(limit_files(manager->pid(), no_room));
  const Complains is_refused{1, {"not accepted", "store.db", "submit it again"}};
  CHECK_THAT(heddle("submit -- touch refused"), is_refused);
  CHECK(manager->says("running tasks go on"));
  if (GENERATE(false, true)) {
    manager->stop(SIGKILL);
    set_preparation([] { return limit_files(0, no_room); });
    manager = &start_manager();
    set_preparation({});
    REQUIRE(node_becomes("a1", "ready"));
  }
  CHECK_THAT(heddle("submit -- touch refused"), is_refused);
  CHECK_THAT(heddle("token create --user ann"), Complains(1, {"no token is made", "store.db"}));
  CHECK(json("jobs --all").size() == 2);
  CHECK(chief_reason(queued)["kind"] == "store");
  CHECK_THAT(heddle("why " + queued).out, Contains("store.db"));

  CHECK(is_alive(process));
  write("go");
  REQUIRE(reaches(running, "failed"));
  CHECK(heddle("logs " + running).out == "kept\n");
  CHECK_FALSE(exists(path("ran")));

  REQUIRE(limit_files(manager->pid(), RLIM_INFINITY));
  CHECK(heddle("wait " + queued) == Result{});
  CHECK(heddle("run -- true") == Result{});

  manager->stop(SIGKILL);
  start_manager();
  CHECK(heddle("wait " + running).code == 5);
  CHECK(json("jobs --all").size() == 3);
  CHECK(token("ann").is_null());
  CHECK(read("ran") == "once\n");
  CHECK_FALSE(exists(path("refused")));
}

TEST_CASE_METHOD(Cluster, "cancel reaches a task while the store cannot be written") {
  auto& manager = start_manager();
  start_agent("a1");
  const auto job = submit("", "echo $$ > pid; await never");
  const auto process = pid_in("pid");

  REQUIRE(limit_files(manager.pid(), no_room));
  CHECK_THAT(heddle("cancel " + job), Complains(1, {"that is done", "a restart would undo it"}));
  CHECK(eventually([&] { return !is_alive(process); }));

  REQUIRE(limit_files(manager.pid(), RLIM_INFINITY));
  CHECK(heddle("wait " + job).code == 143);
}

TEST_CASE_METHOD(Cluster, "a manager restarts on a full disk, and goes on once there is room") {
  create_directory(path("manager"));
  const auto disk = PrivateMount::small_disk(path("manager"), "size=4m");
  if (!disk) return;
  auto& manager = start_manager();
  start_agent("a1");
  const auto job = submit("", "echo $$ > pid; await go; echo kept");
  const auto process = pid_in("pid");

  // The store reuses the room that it has, so the job must be larger than that.
  const auto large_job = "submit --env BULK=" + std::string(120'000, 'x') + " -- touch large";
  const Complains is_refused{1, {"not accepted", "disk is full"}};
  REQUIRE_THAT(shell("cat /dev/zero > manager/ballast").err, Contains("No space"));
  CHECK_THAT(heddle(large_job), is_refused);

  manager.stop(GENERATE(SIGTERM, SIGKILL));
  REQUIRE_THAT(shell("cat /dev/zero >> manager/ballast").err, Contains("No space"));
  start_manager();
  REQUIRE(node_becomes("a1", "ready"));
  CHECK_THAT(heddle(large_job), is_refused);
  CHECK(json("jobs --all").size() == 1);
  CHECK(is_alive(process));

  remove(path("manager/ballast"));
  write("go");
  CHECK(heddle("wait " + job) == Result{});
  CHECK(heddle("logs " + job).out == "kept\n");
  CHECK_FALSE(exists(path("large")));
  CHECK(heddle(large_job).code == 0);
  CHECK(eventually([&] { return exists(path("large")); }));
}

}  // namespace
}  // namespace heddle::testing
