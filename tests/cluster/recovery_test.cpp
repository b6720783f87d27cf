// Daemons that die, restart or collide.

#include <csignal>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

constexpr auto hang_on_a1 = R"(
  if [ $HEDDLE_NODE = a1 ]; then echo $$ > pid; await never; fi
  echo done on $HEDDLE_NODE)";

TEST_CASE_METHOD(Cluster, "a job whose agent is killed finishes elsewhere") {
  start_manager("--node-timeout 3s");
  auto& doomed = start_agent("a1");
  auto& run = start("run", hang_on_a1);
  const auto first_attempt = pid_in("pid");
  start_agent("b1");

  doomed.stop(SIGKILL);
  const auto result = run.finish();
  CHECK(result.code == 0);
  CHECK(result.out == "done on b1\n");
  CHECK_THAT(result.err, Contains("was lost on a1"));
  CHECK(task("1")["attempts"] == 2);
  CHECK(node("a1")["state"] == "lost");

  // What was given up ends as soon as the node is back.
  start_agent("a1");
  CHECK(eventually([&] { return !is_alive(first_attempt); }));
  CHECK(heddle("run --require a1 -- true").code == 0);
}

TEST_CASE_METHOD(Cluster, "forget reruns a lost node's tasks without waiting for the time-out") {
  start_manager();
  auto& doomed = start_agent("a1");
  const auto job = submit("", hang_on_a1);
  REQUIRE(is_alive(pid_in("pid")));
  start_agent("b1");
  CHECK_THAT(heddle("forget a1"), Complains(1, {"not lost"}));

  doomed.stop(SIGKILL);
  REQUIRE(node_becomes("a1", "lost"));
  CHECK(task(job)["state"] == "running");
  CHECK(heddle("forget a1") == Result{});
  CHECK(heddle("wait " + job).code == 0);
  CHECK(heddle("logs " + job).out == "done on b1\n");
  CHECK(node("a1").is_null());
}

TEST_CASE_METHOD(Cluster, "an agent that restarts adopts its running task, GPU and all") {
  start_manager();
  auto& agent = start_agent("g1", "--simulate gpu=1");
  auto& run = start("run --gpus 1", "echo before; echo $$ > pid; await go; echo after; exit 5");
  const auto process = pid_in("pid");

  agent.stop(GENERATE(SIGTERM, SIGKILL));
  // The state folder alone gives it its name back.
  REQUIRE(start("agent --cluster manager/agent.cluster --state g1 --cpus 2 --simulate gpu=1")
              .says("joined as g1"));
  CHECK(is_alive(process));
  const auto waiter = submit("--gpus 1", "test -e go");
  CHECK(json("show " + waiter)["state"] == "pending");

  write("go");
  const auto result = run.finish();
  CHECK(result.code == 5);
  CHECK(result.out == "before\nafter\n");
  CHECK(heddle("wait " + waiter).code == 0);
}

TEST_CASE_METHOD(Cluster, "a task that ends while its agent is away keeps its outcome") {
  start_manager();
  auto& agent = start_agent("a1");
  const auto job = submit("", "echo $$ > pid; await go; echo alone; exit 5");
  const auto process = pid_in("pid");
  agent.stop(SIGKILL);
  write("go");
  REQUIRE(eventually([&] { return !is_alive(process); }));

  start_agent("a1");
  CHECK(heddle("wait " + job).code == 5);
  CHECK(heddle("logs " + job).out == "alone\n");
  CHECK(task(job)["attempts"] == 1);
}

TEST_CASE_METHOD(Cluster, "a task and those who follow it outlast the manager") {
  auto& manager = start_manager();
  start_agent("a1");
  const auto credentials = read("manager/agent.cluster");
  auto& run = start("run", "echo before; await go; echo during; touch gone; await end; exit 5");
  REQUIRE(eventually([&] { return !run.out().empty(); }));
  auto& follower = start("logs -f 1");
  REQUIRE(eventually([&] { return !follower.out().empty(); }));

  manager.stop(GENERATE(SIGTERM, SIGKILL));
  REQUIRE(run.says("the manager has gone away"));
  write("go");
  REQUIRE(eventually([&] { return exists(path("gone")); }));
  start_manager();
  CHECK(read("manager/agent.cluster") == credentials);

  write("end");
  CHECK(run.finish().code == 5);
  CHECK(run.out() == "before\nduring\n");
  CHECK(follower.finish().code == 0);
  CHECK(follower.out() == "before\nduring\n");
  CHECK(task("1")["attempts"] == 1);
}

TEST_CASE_METHOD(Cluster, "a second live agent of the same name is refused") {
  start_manager();
  start_agent("a1");
  const auto job = submit("", "await go");
  const auto twin = heddle("agent --cluster manager/agent.cluster --state twin --name a1");
  CHECK(twin.code == 1);
  CHECK_THAT(twin.err, Contains("another agent is running as 'a1'") && Contains("--name"));

  write("go");
  CHECK(heddle("wait " + job).code == 0);
  CHECK(task(job)["attempts"] == 1);
}

TEST_CASE_METHOD(Cluster, "an idle cluster that is stopped leaves no keeper") {
  auto& manager = start_manager();
  auto& agent = start_agent("a1");
  REQUIRE(heddle("run -n 4 -- true").code == 0);
  CHECK(agent.stop(SIGTERM).code == 0);
  CHECK(manager.stop(SIGTERM).code == 0);
  CHECK(falls_quiet());
}

}  // namespace
}  // namespace heddle::testing
