#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

TestCluster one_node(double cpus = 2) {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = cpus});
  return cluster;
}

TEST_CASE("no task waits for a heartbeat") {
  auto cluster = one_node();
  const auto job = cluster.submit({.tasks = 100}, Script{.runs_for = 0ms});

  CHECK(cluster.job(job).state == State::succeeded);
  CHECK(cluster.elapsed() == 0ms);
  require_empty_ledger(cluster);
}

TEST_CASE("a task is told who and where it is") {
  auto cluster = one_node();
  const auto job = cluster.submit({.tasks = 2, .env = {{"COLOUR", "red"}}});

  const auto env = cluster.environment(job, 1);
  CHECK(env.at("HEDDLE_JOB") == std::to_string(job));
  CHECK(env.at("HEDDLE_TASK") == "1");
  CHECK(env.at("HEDDLE_TASKS") == "2");
  CHECK(env.at("HEDDLE_ATTEMPT") == "1");
  CHECK(env.at("HEDDLE_NODE") == "n1");
  CHECK(env.at("COLOUR") == "red");
}

TEST_CASE("a failure leaves its siblings running, and the first one is the job's") {
  auto cluster = one_node(3);
  const auto job = cluster.submit({.tasks = 3});

  cluster.finish(job, 1, 7);
  cluster.finish(job, 0, 9);
  REQUIRE(cluster.job(job).state == State::running);
  cluster.finish(job, 2);
  CHECK(cluster.job(job).state == State::failed);
  CHECK(cluster.job(job).exit_code == 7);
}

TEST_CASE("a task is run again as often as it has retries") {
  auto cluster = one_node();
  const auto job = cluster.submit({.retries = 2});

  cluster.finish(job, 0, 1);
  cluster.finish(job, 0, 1);
  REQUIRE(cluster.task(job, 0).attempts == 3);
  const auto last_code = GENERATE(0, 1);
  cluster.finish(job, 0, last_code);
  CHECK(cluster.job(job).exit_code == last_code);
}

TEST_CASE("a time limit holds for each attempt") {
  auto cluster = one_node();
  const auto job = cluster.submit({.time_limit = 10s, .retries = 1});

  cluster.advance(19s);
  REQUIRE(cluster.task(job, 0).attempts == 2);
  REQUIRE(running(cluster, job) == 1);
  cluster.advance(1s);
  CHECK(cluster.job(job).state == State::timed_out);
  CHECK(cluster.job(job).exit_code == 124);
}

TEST_CASE("a job starts when all those that it comes after have succeeded") {
  auto cluster = one_node(8);
  const auto first = cluster.submit({});
  const auto second = cluster.submit({});
  const auto last = cluster.submit({.after = {first, second}});

  cluster.finish(first, 0);
  REQUIRE(running(cluster, last) == 0);
  cluster.finish(second, 0);
  CHECK(running(cluster, last) == 1);
}

TEST_CASE("a failure cancels the whole chain that comes after it") {
  auto cluster = one_node();
  const auto first = cluster.submit({});
  const auto second = cluster.submit({.after = {first}});
  const auto third = cluster.submit({.after = {second}});

  cluster.finish(first, 0, 1);
  CHECK(cluster.job(second).state == State::cancelled);
  CHECK_THAT(cluster.job(third).message, Contains("job 2") && Contains("cancelled"));
  CHECK(cluster.job(cluster.submit({.after = {first}})).state == State::cancelled);
  CHECK_THROWS_WITH(cluster.submit({.after = {99}}), Contains("no job 99"));
}

TEST_CASE("cancelling stops what runs, and never starts the rest") {
  auto cluster = one_node();
  const auto job = cluster.submit({.tasks = 5, .retries = 3}, Script{.ignores_sigterm = true});

  cluster.cancel(job);
  REQUIRE(running(cluster, job) == 2);
  cluster.advance(5s);
  CHECK(cluster.job(job).state == State::cancelled);
  CHECK(cluster.job(job).exit_code == 143);
  CHECK(cluster.task(job, 4).state == State::cancelled);
  CHECK(cluster.task(job, 4).attempts == 0);
  require_empty_ledger(cluster);
}

TEST_CASE("a cancelled job that was pending leaves nothing for a later node to start") {
  auto cluster = one_node(4);
  const auto holder = cluster.submit({.cpus = 3});
  const auto job = cluster.submit({.cpus = 4});
  cluster.advance(2s);
  REQUIRE(queue_named(cluster, "root").used.at("cpus") == 7);

  cluster.cancel(job);
  cluster.add_node("n2", {});
  cluster.advance(2s);
  CHECK(cluster.task(job, 0).attempts == 0);
  cluster.finish(holder, 0);
  require_empty_ledger(cluster);
}

TEST_CASE("a job holds no more than its maximum at once") {
  auto cluster = one_node(8);
  const auto job = cluster.submit({.tasks = 4, .cpus = 2, .max = {{"cpus", 5}}});

  REQUIRE(running(cluster, job) == 2);
  cluster.finish(job, 0);
  CHECK(running(cluster, job) == 2);
  CHECK(cluster.task(job, 2).state == State::running);
}

TEST_CASE("a request that no node could hold is refused with the numbers, and holds nothing") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 4});
  cluster.add_node("g2", {.gpus = 4});

  CHECK_THROWS_WITH(cluster.submit({.gpus = 5}), Contains("5 GPUs") && Contains("has 4"));
  require_empty_ledger(cluster);
  CHECK(running(cluster, cluster.submit({.gpus = 1})) == 1);
}

TEST_CASE("a node below the minimum allocation can hold nothing") {
  TestCluster cluster{{.config = under_yarn()}};
  cluster.add_node("n1", {.memory_mb = 512});
  CHECK_THROWS_WITH(cluster.submit({}), Contains("largest, n1, has 512"));
}

TEST_CASE("a job that waits for nodes starts when one that fits joins") {
  auto cluster = one_node();
  const auto job = cluster.submit({.resources = {{"licence", 1}}, .wait_for_nodes = true});
  REQUIRE(running(cluster, cluster.submit({})) == 1);

  cluster.add_node("n2", {.resources = {{"licence", 1}}});
  CHECK(cluster.task(job, 0).node == "n2");
}

}  // namespace
}  // namespace heddle::testing
