#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

struct TaskOnFirstNode {
  TaskOnFirstNode() {
    cluster.add_node("n1", {.cpus = 1});
    job = cluster.submit({});
    cluster.add_node("n2", {.cpus = 1});
  }

  TestCluster cluster = eager_cluster();
  JobId job = 0;
};

TEST_CASE_METHOD(TaskOnFirstNode, "a lost node's task runs elsewhere, and uses no retry") {
  cluster.crash("n1");
  cluster.advance(4min);
  REQUIRE(node_named(cluster, "n1").state == NodeState::lost);
  REQUIRE(cluster.task(job, 0).node == "n1");

  cluster.advance(2min);
  CHECK(cluster.task(job, 0).node == "n2");
  cluster.finish(job, 0);
  CHECK(cluster.job(job).state == State::succeeded);
  require_empty_ledger(cluster);
}

TEST_CASE_METHOD(TaskOnFirstNode, "why names a lost node for as long as a task is on it") {
  REQUIRE(cluster.client().why(job).empty());
  GENERATE(true, false) ? cluster.crash("n1") : cluster.partition("n1");
  cluster.advance(1min);
  const auto reasons = cluster.client().why(job);
  REQUIRE(reasons.size() == 1);
  CHECK(reasons[0].kind == Reason::Kind::lost_node);
  CHECK_THAT(reasons[0].message, Contains("from n1,"));

  cluster.advance(5min);
  CHECK(cluster.client().why(job).empty());
}

TEST_CASE_METHOD(TaskOnFirstNode, "forgetting a lost node does not wait for the timeout") {
  CHECK_THROWS_WITH(cluster.client().forget("n1"), Contains("not lost"));
  cluster.crash("n1");
  cluster.client().forget("n1");
  CHECK(cluster.task(job, 0).node == "n2");
  CHECK(cluster.client().nodes().size() == 1);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a node that reboots says at once that its tasks are gone") {
  cluster.crash("n1");
  cluster.restart("n1");
  CHECK(cluster.task(job, 0).attempts == 2);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a new agent adopts the tasks of the one before") {
  cluster.restart("n1");
  REQUIRE(cluster.task(job, 0).attempts == 1);
  cluster.finish(job, 0, 3);
  CHECK(cluster.job(job).exit_code == 3);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a result from within a short partition arrives after it") {
  cluster.partition("n1");
  cluster.finish(job, 0);
  cluster.advance(1min);
  REQUIRE(cluster.job(job).state == State::running);

  cluster.heal("n1");
  cluster.advance(1min);
  CHECK(cluster.job(job).state == State::succeeded);
  CHECK(cluster.task(job, 0).attempts == 1);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a cancellation reaches a node when its partition heals") {
  cluster.partition("n1");
  cluster.advance(20s);
  cluster.cancel(job);
  cluster.heal("n1");
  cluster.advance(1min);
  CHECK(cluster.job(job).state == State::cancelled);
  require_empty_ledger(cluster);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a node that returns too late has its stale task stopped") {
  cluster.partition("n1");
  cluster.advance(6min);
  REQUIRE(cluster.task(job, 0).node == "n2");

  cluster.heal("n1");
  cluster.advance(1min);
  CHECK(cluster.task(job, 0).state == State::running);
  CHECK(cluster.task(cluster.submit({}), 0).node == "n1");
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE("a silent node is given no work") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.partition("n1");
  cluster.advance(11s);
  const auto job = cluster.submit({});
  REQUIRE(running(cluster, job) == 0);

  cluster.heal("n1");
  cluster.advance(1min);
  CHECK(running(cluster, job) == 1);
}

TEST_CASE_METHOD(TaskOnFirstNode, "a draining node finishes its tasks and takes no more") {
  cluster.client().drain("n1", "new fan");
  cluster.finish(job, 0);
  const auto next = cluster.submit({.tasks = 2});
  cluster.restart("n1");
  REQUIRE(running(cluster, next) == 1);
  CHECK(node_named(cluster, "n1").state == NodeState::draining);
  CHECK(node_named(cluster, "n1").reason == "new fan");

  cluster.client().resume("n1");
  CHECK(running(cluster, next) == 2);
  CHECK_THROWS_WITH(cluster.client().drain("n11"), Contains("did you mean"));
}

TEST_CASE("an agent that returns with half its memory counts once, at its new size") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.memory_mb = 16 * gigabyte});
  const auto job = cluster.submit({.tasks = 3, .memory_mb = 6 * gigabyte});

  cluster.restart("n1", {.memory_mb = 8 * gigabyte});
  CHECK(queue_named(cluster, "root").maximum.at("memory_mb") == 8 * gigabyte);
  cluster.finish(job, 0);
  CHECK(running(cluster, job) == 1);
  cluster.finish(job, 1);
  CHECK(cluster.task(job, 2).state == State::running);
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE("a node with no rack of its own takes it from the configuration") {
  auto cluster = eager_cluster("[racks]\nr7 = [\"n1\", \"n2\"]");
  cluster.add_node("n1", {});
  cluster.add_node("n2", {.rack = "own"});
  CHECK(node_named(cluster, "n1").rack == "r7");
  CHECK(node_named(cluster, "n2").rack == "own");
}

}  // namespace
}  // namespace heddle::testing
