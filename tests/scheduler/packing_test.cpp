#include "actors/queue/packing/mix.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

std::string node_of(TestCluster& cluster, const JobSpec& spec) {
  return cluster.task(cluster.submit(spec), 0).node;
}

/// Two nodes of two GPUs, with half a GPU in use on the second. Only heartbeats make offers.
TestCluster with_half_a_gpu_used(const std::string& toml = {}) {
  TestCluster cluster{{.config = {.toml = toml}, .heartbeat_period = 0s}};
  cluster.add_node("g1", {.rack = "r1", .gpus = 2});
  cluster.add_node("g2", {.rack = "r2", .gpus = 2});
  cluster.submit({.gpus = 0.5, .require = {"g2"}});
  cluster.heartbeat("g2");
  return cluster;
}

std::string placed_after_offer_of_g1(TestCluster& cluster, const JobSpec& spec) {
  const auto job = cluster.submit(spec);
  cluster.heartbeat("g1");
  CHECK(cluster.broken_invariants().empty());
  return cluster.task(job, 0).node;
}

TEST_CASE("half a GPU joins another half, whichever node is offered") {
  auto cluster = with_half_a_gpu_used();
  CHECK(placed_after_offer_of_g1(cluster, {.gpus = 0.5}) == "g2");
  CHECK(placed_after_offer_of_g1(cluster, {.gpus = 2}) == "g1");
}

TEST_CASE("without packing, a task runs on the node that was offered") {
  auto cluster = with_half_a_gpu_used("pack_gpus = false");
  CHECK(placed_after_offer_of_g1(cluster, {.gpus = 0.5}) == "g1");
}

TEST_CASE("packing yields to where a job wants to run") {
  auto cluster = with_half_a_gpu_used();
  const auto spec =
      GENERATE(JobSpec{.gpus = 0.5, .prefer = {"g1"}}, JobSpec{.gpus = 0.5, .require = {"/r1"}},
               JobSpec{.gpus = 0.5, .avoid = {"g2"}});
  CHECK(placed_after_offer_of_g1(cluster, spec) == "g1");
}

TEST_CASE("packing puts nothing on a node that is draining") {
  auto cluster = with_half_a_gpu_used();
  cluster.client().drain("g2", "repairs");
  CHECK(placed_after_offer_of_g1(cluster, {.gpus = 0.5}) == "g1");
}

TEST_CASE("room that has just come free goes to the job that was first in line") {
  TestCluster cluster{{.heartbeat_period = 0s}};
  cluster.add_node("g1", {.gpus = 2});
  cluster.add_node("g2", {.gpus = 1});
  const auto blocker = cluster.submit({.gpus = 1, .require = {"g2"}});
  cluster.heartbeat("g2");
  const auto first = cluster.submit({.gpus = 1, .require = {"g2"}});
  cluster.finish(blocker, 0);

  // A tie would go to g2, which has less free.
  CHECK(placed_after_offer_of_g1(cluster, {.gpus = 1}) == "g1");
  cluster.heartbeat("g2");
  CHECK(running(cluster, first) == 1);
}

TEST_CASE("a task without GPUs leaves alone the CPUs that free GPUs depend on") {
  auto cluster = eager_cluster();
  cluster.add_node("tight", {.cpus = 8, .gpus = 2});
  cluster.add_node("ample", {.cpus = 32, .gpus = 2});
  const JobSpec training{.cpus = 4, .gpus = 1};
  cluster.submit(training);

  for (int task = 0; task < 4; ++task) CHECK(node_of(cluster, {.cpus = 4}) == "ample");
  for (int task = 0; task < 3; ++task) CHECK(running(cluster, cluster.submit(training)) == 1);
}

TEST_CASE("a model that others have asked for by name is left to them") {
  auto cluster = eager_cluster();
  const std::string scarce = GENERATE("a100", "t4");
  cluster.add_node("a100", {.gpus = 4, .gpu_model = "A100"});
  cluster.add_node("t4", {.gpus = 4, .gpu_model = "T4"});
  CHECK(node_of(cluster, {.gpus = 1, .gpu_model = scarce}) == scarce);
  for (int task = 0; task < 4; ++task) CHECK(node_of(cluster, {.gpus = 1}) != scarce);
  CHECK(node_of(cluster, {.gpus = 1}) == scarce);
}

TEST_CASE("a fraction goes to the GPU whose remainder the usual tasks can still use") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 2});
  const auto gpu_of = [&](double gpus) {
    return cluster.task(cluster.submit({.gpus = gpus}), 0).devices;
  };
  cluster.cancel(
      cluster.submit({.tasks = 100, .gpus = 0.4, .avoid = {"g1"}, .wait_for_nodes = true}));
  const auto with_four_tenths_left = gpu_of(0.6);
  const auto with_half_left = gpu_of(0.5);
  REQUIRE(with_half_left != with_four_tenths_left);

  // On the fullest GPU, this would leave room for just one more of 0.4.
  CHECK(gpu_of(0.1) == with_half_left);
  CHECK(running(cluster, cluster.submit({.tasks = 2, .gpus = 0.4})) == 2);
}

TEST_CASE("a job may name several models of GPU") {
  auto cluster = eager_cluster();
  for (const auto* model : {"A100", "H100", "T4"})
    cluster.add_node(model, {.gpus = 1, .gpu_model = model});
  const auto job = cluster.submit({.tasks = 3, .gpus = 1, .gpu_model = "a100 | h100"});
  CHECK(running(cluster, job) == 2);
  CHECK(node_named(cluster, "T4").tasks == 0);
  CHECK_THROWS_WITH(cluster.submit({.gpus = 1, .gpu_model = "v100|"}), Contains("has only"));
}

TEST_CASE("the mix forgets work that has stopped coming, and ignores the rare") {
  const Shape old{.cpus = 1000, .gpus = 1, .each = 500};
  const Shape recent{.cpus = 2000, .gpus = 2, .each = 1000};
  Mix mix;
  const auto is_common = [&](const Shape& shape) {
    return std::ranges::count(mix.common(), shape, &Mix::Share::shape) > 0;
  };
  for (int job = 0; job < 100; ++job) mix.note(old, 200);
  for (int job = 0; job < 100; ++job) mix.note(recent, 1'000'000);
  CHECK(is_common(old));
  for (int job = 0; job < 1000; ++job) mix.note(recent, 200);
  CHECK(is_common(recent));
  CHECK_FALSE(is_common(old));
}

}  // namespace
}  // namespace heddle::testing
