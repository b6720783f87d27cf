#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

constexpr const char* two_equals = "[queues.a]\n[queues.b]";

TEST_CASE("a queue borrows what is idle, and gives it back as its tasks end") {
  auto cluster = eager_cluster("[queues.a]\ncapacity = \"3w\"\n[queues.b]");
  cluster.add_node("n1", {.cpus = 8});
  const auto borrower = cluster.submit({.queue = "b", .tasks = 100}, Script{.runs_for = 10s});
  REQUIRE(running(cluster, borrower) == 8);

  const auto owner = cluster.submit({.queue = "a", .tasks = 100}, Script{.runs_for = 10s});
  cluster.advance(15s);
  CHECK(running(cluster, owner) == 6);
  CHECK(running(cluster, borrower) == 2);
}

TEST_CASE("a higher priority goes first within a queue") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 1});
  const auto early = cluster.submit({.tasks = 2});
  const auto urgent = cluster.submit({.priority = 5});
  cluster.finish(early, 0);
  CHECK(running(cluster, urgent) == 1);
}

TEST_CASE("YARN's limit on masters never holds back a job that has none") {
  TestCluster cluster{{.config = under_yarn(), .offers_follow_events = true}};
  cluster.add_node("n1", {.memory_mb = 8 * gigabyte});
  for (int job = 0; job < 8; ++job) CHECK(running(cluster, cluster.submit({})) == 1);
}

TEST_CASE("a job for a queue that will not have it is told why") {
  auto cluster = eager_cluster(R"(
    [queues.research]
    submit_acl = { groups = ["lab"] }
    [queues.old]
    state = "stopped"
    [queues.web]
    [queues."web.front"]
    maximum_applications = 1)");
  cluster.add_node("n1", {});

  CHECK_THROWS_WITH(cluster.submit({.queue = "reserch"}), Contains("research"));
  CHECK_THROWS_WITH(cluster.submit({.queue = "old"}), Contains("stopped"));
  CHECK_THROWS_WITH(cluster.submit({.queue = "web"}), Contains("front"));
  CHECK_THROWS_WITH(cluster.submit({.queue = "research"}), Contains("may not"));
  const auto job = cluster.client("ann", {"lab"}).submit({.queue = "research", .command = {"x"}});
  CHECK(running(cluster, job) == 1);
  cluster.submit({.queue = "front"});
  CHECK_THROWS_WITH(cluster.submit({.queue = "front"}), Contains("root.web.front"));
}

TEST_CASE("a mapping chooses the queue of a job that names none") {
  auto cluster = eager_cluster(R"(
    mappings = [{ group = "ops", queue = "web" }]
    [queues.default]
    [queues.web])");
  CHECK(cluster.job(cluster.client("bo", {"ops"}).submit({.command = {"x"}})).queue == "root.web");
  CHECK(cluster.job(cluster.submit({})).queue == "root.default");
}

TEST_CASE("a labelled node runs only the jobs that ask for its label") {
  auto cluster = eager_cluster();
  cluster.add_node("plain", {.cpus = 1});
  cluster.add_node("fast", {.cpus = 4, .label = "ssd"});
  CHECK(running(cluster, cluster.submit({.tasks = 3})) == 1);
  CHECK(cluster.task(cluster.submit({.label = "ssd"}), 0).node == "fast");
}

TEST_CASE("a queue borrows a shared label up to its maximum there, and no task may pass that") {
  const std::string labels =
      GENERATE("", "labels = []", "labels = []\n[queues.a.partitions.ssd]\nmaximum = { cpus = 4 }");
  auto cluster =
      eager_cluster("shared_labels = ['ssd']\n[queues.b]\n[queues.a]\nmaximum = '50%'\n" + labels);
  cluster.add_node("plain", {.cpus = 4});
  cluster.add_node("fast", {.cpus = 8, .label = "ssd"});

  CHECK_THROWS_WITH(cluster.submit({.queue = "a", .cpus = 5}),
                    Contains("the maximum of queue root.a is 4 CPUs"));
  CHECK_THROWS_WITH(cluster.submit({.queue = "a", .cpus = 3, .require = {"plain"}}),
                    Contains("the maximum of queue root.a is 2 CPUs"));
  const auto job = cluster.submit({.queue = "a", .tasks = 20});
  cluster.advance(10s);
  CHECK(running(cluster, job) == 2 + 4);
}

TEST_CASE("a job may name its queue as heddle.toml does") {
  auto cluster = eager_cluster("[queues.ml]\n[queues.'ml.train']\n[queues.web]");
  CHECK(cluster.job(cluster.submit({.queue = "ml.train"})).queue == "root.ml.train");
}

TEST_CASE("a reload moves the nodes whose racks come from the configuration") {
  auto cluster = eager_cluster("[racks]\nr1 = ['n1', 'n2']");
  cluster.add_node("n1", {});
  cluster.add_node("n2", {.rack = "own"});
  cluster.reload({.toml = "[racks]\nr2 = ['n1', 'n2']"});
  CHECK(node_named(cluster, "n1").rack == "r2");
  CHECK(node_named(cluster, "n2").rack == "own");
}

TEST_CASE("a reload cannot turn labels off under a node that has one") {
  auto cluster = eager_cluster();
  cluster.add_node("fast", {.label = "ssd"});
  CHECK_THROWS_WITH(cluster.reload({.toml = "labels_enabled = false"}),
                    Contains("node fast has the label") && Contains("labels_enabled"));
}

TEST_CASE("a reload resizes and adds queues under running work") {
  auto cluster = eager_cluster("[queues.a]\nmaximum = { cpus = 4 }\n[queues.b]");
  cluster.add_node("n1", {.cpus = 8});
  const auto job = cluster.submit({.queue = "a", .tasks = 8});
  REQUIRE(running(cluster, job) == 4);

  cluster.reload({.toml = "[queues.c]\n[queues.a]\nmaximum = { cpus = 6 }\n[queues.b]"});
  CHECK(running(cluster, job) == 6);
  CHECK(running(cluster, cluster.submit({.queue = "c"})) == 1);
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE("a queue can be removed once it is empty, and a refused reload changes nothing") {
  auto cluster = eager_cluster(two_equals);
  cluster.add_node("n1", {});
  const auto job = cluster.submit({.queue = "a"});

  CHECK_THROWS_WITH(cluster.reload({.toml = "[queues.b]\n[queues.c]"}), Contains("root.a"));
  CHECK_THROWS_WITH(cluster.reload({.toml = "[queues.a]\ncapacty = 1"}), Contains("capacity"));
  CHECK(queue_named(cluster, "root.b").guaranteed_percent == 50);
  CHECK_THROWS(queue_named(cluster, "root.c"));

  cluster.finish(job, 0);
  cluster.reload({.toml = "[queues.b]"});
  CHECK(queue_named(cluster, "root.b").guaranteed_percent == 100);
  CHECK_THROWS_WITH(cluster.submit({.queue = "a"}), Contains("no queue"));
}

}  // namespace
}  // namespace heddle::testing
