// However long the manager is away, a node's tasks stay the node's.

#include <csignal>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

TEST_CASE_METHOD(Cluster, "a manager that is away for three node timeouts costs no task") {
  // Longer than an agent's longest pause between tries.
  const std::string timeout = "--node-timeout 3s";
  auto& manager = start_manager(timeout);
  start_agent("a1");
  const auto job = submit(
      "", "echo $HEDDLE_NODE >> ran; echo $$ > pid; await away; sleep 9; touch late; await go");
  const auto process = pid_in("pid");
  start_agent("b1");

  const int signal = GENERATE(SIGKILL, SIGSTOP);
  CAPTURE(signal);
  manager.signal(signal);
  write("away");
  REQUIRE(eventually([&] { return exists(path("late")); }));
  if (signal == SIGSTOP) {
    manager.signal(SIGCONT);
  } else {
    start_manager(timeout);
  }

  CHECK(heddle("run --require a1 -- true").code == 0);
  CHECK(is_alive(process));
  write("go");
  CHECK(heddle("wait " + job) == Result{});
  CHECK(task(job)["attempts"] == 1);
  CHECK(read("ran") == "a1\n");
}

TEST_CASE_METHOD(Cluster, "another state folder cannot take the name of a node that has tasks") {
  auto& manager = start_manager();
  auto& agent = start_agent("a1");
  const auto job = submit("", "echo $$ >> pid; await go");
  const auto process = pid_in("pid");
  agent.stop(SIGKILL);
  if (GENERATE(false, true)) {
    manager.stop(SIGKILL);
    start_manager();
  }

  const auto newcomer = launch_agent("a1", "--state other").finish();
  CHECK(newcomer.code == 1);
  CHECK_THAT(newcomer.err, Contains("another state folder") && Contains("heddle forget a1"));
  CHECK(is_alive(process));

  auto& rightful = start_agent("a1");
  write("go");
  CHECK(heddle("wait " + job) == Result{});
  CHECK(task(job)["attempts"] == 1);

  // With no task at stake, a machine may be installed afresh.
  rightful.stop(SIGTERM);
  start_agent("a1", "--state other");
  CHECK(heddle("run -- true") == Result{});
}

}  // namespace
}  // namespace heddle::testing
