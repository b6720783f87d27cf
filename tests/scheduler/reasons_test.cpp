#include <algorithm>

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

constexpr const char* eight_gpus_for_ml = R"(
  [queues.ml]
  maximum = { gpu = 8 }
  [queues."ml.train"]
  [queues."ml.serve"]
  [queues.web])";

TEST_CASE("why: there are no nodes") {
  auto cluster = eager_cluster();
  CHECK(chief_reason(cluster, cluster.submit({})) ==
        "no_nodes: The cluster has no nodes; start one with heddle agent");
}

TEST_CASE("why: every node has been given up") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  const auto job = cluster.submit({});
  cluster.crash("n1");
  cluster.advance(6min);
  CHECK(chief_reason(cluster, job) == "no_nodes: Every node is lost; restart the agent on n1");
}

TEST_CASE("why: the only node that would do is draining") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.client().drain("n1", "new fan");
  CHECK(chief_reason(cluster, cluster.submit({})) ==
        "no_nodes: n1 could hold it but takes no work: n1 is draining (new fan)");
}

TEST_CASE("why: it fits no node") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 4});
  CHECK(chief_reason(cluster, cluster.submit({.gpus = 5, .wait_for_nodes = true})) ==
        "never_fits: A task needs 5 GPUs on one node, but the largest, g1, has 4 GPUs; "
        "it waits for such a node to join");
}

TEST_CASE("why: it fits no node that has its model of GPU") {
  auto cluster = eager_cluster();
  cluster.add_node("large", {.cpus = 16, .gpus = 1, .gpu_model = "A100"});
  cluster.add_node("small", {.cpus = 8, .gpus = 1, .gpu_model = "T4"});
  const auto job =
      cluster.submit({.cpus = 12, .gpus = 1, .gpu_model = "t4", .wait_for_nodes = true});
  CHECK(chief_reason(cluster, job) ==
        "never_fits: A task needs 12 CPUs on one node, but the largest with the GPU model 't4', "
        "small, has 8 CPUs; it waits for such a node to join");
}

TEST_CASE("why: there is no room") {
  auto cluster = eager_cluster();
  cluster.add_node("gpu-03", {.gpus = 4});
  cluster.add_node("gpu-07", {.gpus = 4});
  cluster.submit({.gpus = 3, .require = {"gpu-03"}});
  cluster.submit({.gpus = 2, .require = {"gpu-07"}});
  CHECK(chief_reason(cluster, cluster.submit({.gpus = 4})) ==
        "no_room: Needs 4 GPUs on one node; the most free is 2, on gpu-07");
}

TEST_CASE("why: a queue, or one above it, is at its maximum") {
  auto cluster = eager_cluster(eight_gpus_for_ml);
  cluster.add_node("g1", {.gpus = 16});
  cluster.submit({.queue = "train", .gpus = 6});
  cluster.submit({.queue = "serve", .gpus = 2});
  CHECK(chief_reason(cluster, cluster.submit({.queue = "serve", .gpus = 1})) ==
        "queue_maximum: Queue root.ml is at its maximum of 8 GPUs; job 1 holds 6 of them");
}

TEST_CASE("why: the user is at its limit") {
  auto cluster = eager_cluster("[queues.a]\nuser_limit_factor = 1\n[queues.b]");
  cluster.add_node("n1", {.cpus = 8});
  CHECK_THAT(chief_reason(cluster, cluster.submit({.queue = "a", .tasks = 8})),
             Contains("user_limit: User user holds 5 CPUs in queue root.a") &&
                 Contains("limit for one user is 4 CPUs"));
}

TEST_CASE("why: the job is at its own maximum") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  CHECK(chief_reason(cluster, cluster.submit({.tasks = 5, .max = {{"cpus", 2}}})) ==
        "application_limit: Its --max lets 2 of its tasks run at once; the other 3 start as "
        "those end");
}

TEST_CASE("why: it waits for its hosts, and asking costs it no offer") {
  TestCluster cluster{{.config = under_yarn(
                           {{"node-locality-delay", "3"}, {"rack-locality-additional-delay", "1"}}),
                       .heartbeat_period = 0s}};
  for (const std::string node : {"a1", "a2", "a3"}) cluster.add_node(node, {.rack = "r1"});
  cluster.add_node("b1", {.rack = "r2"});
  cluster.client().drain("a1");
  cluster.client().drain("a2");
  const auto job = cluster.submit({.prefer = {"a1", "a2"}});

  cluster.heartbeat("b1");
  cluster.heartbeat("a3");
  CHECK(chief_reason(cluster, job) ==
        "locality_wait: Waiting for a1 or a2: passed 2 of 3 offers, then any node in rack r1 "
        "will do");
  CHECK(cluster.missed_opportunities(job) == 2);
}

TEST_CASE("why: the room is held for another job") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 4});
  cluster.submit({.cpus = 2});
  const auto large = cluster.submit({.cpus = 4});
  const auto small = cluster.submit({});

  CHECK_THAT(chief_reason(cluster, small),
             Contains("reserved: It would fit on n1, but that room is held for job 2"));
  CHECK_THAT(cluster.why(large).back().message, Contains("Has reserved n1"));
}

TEST_CASE("why: another job is ahead") {
  TestCluster cluster{{.heartbeat_period = 0s}};
  cluster.add_node("n1", {});
  const auto first = cluster.submit({});
  CHECK_THAT(chief_reason(cluster, cluster.submit({})),
             Contains("behind_others: It fits on n1, but job 1 is ahead of it"));
  CHECK_THAT(chief_reason(cluster, first), Contains("first in line"));
}

TEST_CASE("why: a queue that uses less is ahead") {
  TestCluster cluster{{.config = {.toml = "[queues.a]\n[queues.b]"}, .heartbeat_period = 0s}};
  cluster.add_node("n1", {});
  cluster.submit({.queue = "a"});
  CHECK(chief_reason(cluster, cluster.submit({.queue = "b"})) ==
        "behind_others: It fits on n1, but queues that use less of their guarantee than root.b get "
        "offers first");
}

TEST_CASE("why: headroom is kept for a larger job, in this queue or in a sibling") {
  const std::string queue = GENERATE("train", "serve");
  auto cluster = eager_cluster(eight_gpus_for_ml);
  cluster.add_node("g1", {.gpus = 16});
  cluster.submit({.queue = "serve", .gpus = 6});
  cluster.submit({.queue = "train", .gpus = 4});
  CHECK(chief_reason(cluster, cluster.submit({.queue = queue, .gpus = 1})) ==
        "queue_maximum: It fits on g1, but job 2 in queue root.ml.train is ahead of it and needs 4 "
        "GPUs, with 2 GPUs left of the maximum of root.ml, 8 GPUs; what comes free is kept for "
        "that job");
}

TEST_CASE("why: a task is larger than its queue has become") {
  auto cluster = eager_cluster("[queues.a]\n[queues.b]");
  cluster.add_node("n1", {.cpus = 8});
  const auto job = cluster.submit({.queue = "a", .tasks = 2, .cpus = 6});
  cluster.reload({.toml = "[queues.a]\nmaximum = { cpus = 4 }\n[queues.b]"});
  CHECK(chief_reason(cluster, job) ==
        "queue_maximum: A task needs 6 CPUs, but the maximum of queue root.a is 4 CPUs; raise that "
        "maximum, or add nodes");
}

TEST_CASE("why: its queue has lost its label, as the reload warned") {
  auto cluster = eager_cluster("[queues.a]");
  cluster.add_node("fast", {.cpus = 3, .label = "ssd"});
  const auto job = cluster.submit({.tasks = 2, .cpus = 2, .label = "ssd"});
  CHECK_THAT(cluster.reload({.toml = "[queues.a]\nlabels = []"}).at(0),
             Contains("root.a may no longer use the label"));
  CHECK_THAT(chief_reason(cluster, job),
             Contains("never_fits: Queue root.a may no longer use the label"));
}

TEST_CASE("why: it would rather not borrow a labelled node yet") {
  auto cluster = eager_cluster("shared_labels = ['ssd']");
  cluster.add_node("plain", {.cpus = 1});
  cluster.add_node("fast", {.label = "ssd"});
  cluster.submit({.require = {"plain"}});
  CHECK(chief_reason(cluster, cluster.submit({})) ==
        "locality_wait: Waiting for a node without a label: passed 0 of 2 offers, then it may "
        "borrow fast");
}

TEST_CASE("why: idle nodes do not count, and a job for other nodes is not ahead") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 1});
  cluster.add_node("n2", {});
  cluster.add_node("fast", {.cpus = 1, .label = "ssd"});
  CHECK_THAT(chief_reason(cluster, cluster.submit({.tasks = 2, .label = "ssd"})),
             Contains("on one node with the label"));
  const auto reasons = cluster.why(cluster.submit({.tasks = 2, .require = {"n1"}}));
  REQUIRE(reasons.size() == 1);
  CHECK(reasons[0].message == "Needs 1 CPU on one node that --require allows; none is free");
}

TEST_CASE("why: it comes after other jobs") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  const auto job = cluster.submit({.after = {cluster.submit({}), cluster.submit({})}});
  CHECK(chief_reason(cluster, job) == "dependency: Waiting for jobs 1 and 2 to succeed");
}

TEST_CASE("a listing gives a reason for each job that waits, and for no other") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 1});
  const auto first = cluster.submit({});
  cluster.submit({});

  const auto jobs = cluster.client().jobs();
  CHECK_FALSE(jobs.at(0).waiting);
  CHECK(jobs.at(1).waiting.value_or(Reason{}).message == "Needs 1 CPU on one node; none is free");
  CHECK(cluster.why(first).empty());
}

TEST_CASE("a job that waits for a day is in the log only when its reason changes") {
  Strings waits;
  TestCluster cluster{{.offers_follow_events = true,
                       .heartbeat_period = 0s,
                       .on_log = [&](const std::string& line) {
                         if (line.starts_with("job 2 waits")) waits.push_back(line);
                       }}};
  cluster.submit({});
  cluster.submit({});
  cluster.advance(12h);
  cluster.add_node("n1", {.cpus = 1});
  cluster.advance(12h);

  REQUIRE(waits.size() == 2);
  CHECK_THAT(waits[0], Contains("no nodes"));
  CHECK_THAT(waits[1], Contains("none is free"));
}

}  // namespace
}  // namespace heddle::testing
