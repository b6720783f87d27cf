#include "tests/scheduler/story.hpp"

// Small tasks must not starve a large one, and a large one must not idle more than it has to.
namespace heddle::testing {
namespace {

constexpr const char* halves_without_preemption =
    "[preemption]\nenabled = false\n[queues.a]\n[queues.b]";

/// Keeps a node of 8 GB full of 1 GB tasks, of which one ends every second.
JobId churn(TestCluster& cluster, const std::string& node) {
  const JobSpec one{.queue = "b", .memory_mb = gigabyte, .require = {node}};
  for (int job = 0; job < 8; ++job) {
    cluster.submit(one, Script{.runs_for = 8s});
    cluster.advance(1s - 1ms);
  }
  auto stream = one;
  stream.tasks = 9999;
  return cluster.submit(stream, Script{.runs_for = 8s});
}

double reserved_gigabytes(TestCluster& cluster) {
  return queue_named(cluster, "root").reserved.at("memory_mb") / gigabyte;
}

TEST_CASE("freed space is held for a large task, and the small ones keep the other node") {
  const bool yarn = GENERATE(false, true);
  const auto config = yarn ? under_yarn({{"root.queues", "a,b"},
                                         {"root.a.capacity", "50"},
                                         {"root.b.capacity", "50"},
                                         {"root.b.user-limit-factor", "2"}})
                           : TestCluster::Configuration{.toml = halves_without_preemption};
  TestCluster cluster{{.config = config, .offers_follow_events = true}};
  cluster.add_node("n1", {.cpus = 16, .memory_mb = 8 * gigabyte});
  cluster.add_node("n2", {.cpus = 16, .memory_mb = 8 * gigabyte});
  // Staggered, so that no two end together.
  for (int job = 0; job < 16; ++job) {
    cluster.submit({.queue = "b", .memory_mb = gigabyte}, Script{.runs_for = 16s});
    cluster.advance(1s - 1ms);
  }
  const auto small =
      cluster.submit({.queue = "b", .tasks = 999, .memory_mb = gigabyte}, Script{.runs_for = 16s});
  const auto large = cluster.submit({.queue = "a", .memory_mb = 4 * gigabyte});

  cluster.advance(16s);
  CHECK(running(cluster, large) == 1);
  CHECK(running(cluster, small) == 12);
}

TEST_CASE("a job that waits for a GPU does not keep idle CPUs from others") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.cpus = 8, .gpus = 2});
  const auto holder = cluster.submit({.gpus = GENERATE(1.0, 2.0)});
  const auto waiter = cluster.submit({.gpus = 2});
  cluster.advance(5s);

  CHECK(running(cluster, cluster.submit({.tasks = 6})) == 6);
  cluster.finish(holder, 0);
  CHECK(running(cluster, waiter) == 1);
}

TEST_CASE("nor does it while the GPUs are only partly in use, but the rest of one is held") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.cpus = 8, .gpus = 2});
  const auto holders = cluster.submit({.tasks = 2, .gpus = 0.6});
  const auto waiter = cluster.submit({.cpus = 6, .gpus = 1});

  CHECK(running(cluster, cluster.submit({.tasks = 2, .cpus = 0.5, .gpus = 0.25})) == 1);
  const auto plain = cluster.submit({.tasks = 5}, Script{.runs_for = 5s});
  CHECK(running(cluster, plain) == 5);
  cluster.finish(holders, 0);
  cluster.advance(6s);
  CHECK(running(cluster, waiter) == 1);
}

TEST_CASE("what is left of shared GPUs does not stand in for the whole ones that are held") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.cpus = 32, .gpus = 8});
  cluster.submit({.tasks = 6, .gpus = 0.6});
  const auto holder = cluster.submit({.gpus = 1});
  const auto large = cluster.submit({.gpus = 2});
  CHECK(running(cluster, cluster.submit({.gpus = 1})) == 0);
  CHECK(running(cluster, cluster.submit({.tasks = 7, .gpus = 0.4})) == 5);
  cluster.finish(holder, 0);
  CHECK(running(cluster, large) == 1);
}

TEST_CASE("a reservation behind a task that never ends does not starve its job") {
  const std::string limit = GENERATE("", "maximum = { memory = '4G' }");
  auto cluster =
      eager_cluster("[preemption]\nenabled = false\n[queues.a]\n" + limit + "\n[queues.b]");
  cluster.add_node("n1", {.cpus = 16, .memory_mb = 8 * gigabyte});
  cluster.add_node("n2", {.cpus = 16, .memory_mb = 8 * gigabyte});
  cluster.submit({.queue = "b", .memory_mb = 5 * gigabyte, .require = {"n1"}});
  churn(cluster, "n2");
  const auto large = cluster.submit({.queue = "a", .memory_mb = 4 * gigabyte});
  REQUIRE_THAT(cluster.why(large).at(1).message, Contains("Has reserved n1"));

  for (int second = 0; second < 15 && running(cluster, large) == 0; ++second) {
    cluster.advance(1s);
    CHECK(reserved_gigabytes(cluster) <= (limit.empty() ? 8 : 4));
  }
  CHECK(cluster.task(large, 0).node == "n2");
  CHECK(reserved_gigabytes(cluster) == 0);
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE("a large task takes no spare node while nothing ends anywhere") {
  auto cluster = eager_cluster();
  for (const std::string node : {"n1", "n2", "n3"}) {
    cluster.add_node(node, {.memory_mb = 8 * gigabyte});
    cluster.submit({.memory_mb = 5 * gigabyte, .require = {node}});
  }
  cluster.submit({.memory_mb = 4 * gigabyte});
  cluster.advance(1h);
  CHECK(reserved_gigabytes(cluster) == 4);
}

TEST_CASE("headroom that comes free is kept for the first job that lacks it") {
  auto cluster = eager_cluster("[queues.a]\nmaximum = { cpus = 4 }\n[queues.b]");
  cluster.add_node("n1", {.cpus = 16});
  const auto holder = cluster.submit({.queue = "a", .cpus = 2});
  const auto large = cluster.submit({.queue = "a", .cpus = 4});
  CHECK(running(cluster, cluster.submit({.queue = "a"})) == 0);
  cluster.finish(holder, 0);
  CHECK(running(cluster, large) == 1);
}

TEST_CASE("a job that no open node could hold keeps no headroom from others") {
  const bool yarn = GENERATE(false, true);
  auto cluster = eager_cluster(std::string{yarn ? "rules = 'yarn'" : ""} + R"(
    [queues.a]
    capacity = "50%"
    maximum = "50%"
    [queues.b]
    capacity = "50%")");
  for (const std::string node : {"n1", "n2"}) cluster.add_node(node, {.memory_mb = 4 * gigabyte});
  cluster.submit({.queue = "a", .memory_mb = 2 * gigabyte, .require = {"n1"}});
  JobSpec stuck{.queue = "a", .memory_mb = 3 * gigabyte};
  const JobSpec small{.queue = "a", .memory_mb = gigabyte};

  SECTION("because none has a GPU") {
    stuck.gpus = 1;
    stuck.wait_for_nodes = true;
    cluster.submit(stuck);
    CHECK(running(cluster, cluster.submit(small)) == 1);
  }
  SECTION("from the moment that its node drains") {
    stuck.require = {"n2"};
    cluster.submit(stuck);
    const auto behind = cluster.submit(small);
    CHECK(running(cluster, behind) == 0);
    cluster.client().drain("n2");
    CHECK(running(cluster, behind) == 1);
  }
}

}  // namespace
}  // namespace heddle::testing
