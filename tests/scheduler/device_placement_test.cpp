#include <algorithm>

#include "tests/scheduler/flaky_plugin.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

Strings devices_of(TestCluster& cluster, const JobSpec& spec) {
  auto devices = cluster.task(cluster.submit(spec), 0).devices;
  std::ranges::sort(devices);
  return devices;
}

TEST_CASE("a task's environment names exactly its devices, whatever it inherited") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 4});
  const auto visible_with = [&](double gpus) {
    const auto job = cluster.submit({.gpus = gpus, .env = {{"CUDA_VISIBLE_DEVICES", "0,1,2,3"}}});
    return cluster.environment(job, 0).at("CUDA_VISIBLE_DEVICES");
  };
  CHECK(visible_with(1) == "0");
  CHECK(visible_with(2) == "1,2");
  CHECK(visible_with(0).empty());
}

TEST_CASE("fractions fill one GPU before the next, and never straddle two") {
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 2});
  CHECK(devices_of(cluster, {.gpus = 0.25}) == Strings{"gpu0"});
  CHECK(devices_of(cluster, {.gpus = 0.5}) == Strings{"gpu0"});
  CHECK(devices_of(cluster, {.gpus = 0.75}) == Strings{"gpu1"});
  CHECK(chief_reason(cluster, cluster.submit({.gpus = 0.5})) ==
        "no_room: Needs 0.5 GPUs on one node; the most free is 0.25, on g1");
}

TEST_CASE("GPUs are not over-booked where YARN's calculator counts memory alone") {
  auto config = under_yarn();
  config.yarn["yarn.resource-types"] = "yarn.io/gpu";
  TestCluster cluster{{.config = config, .offers_follow_events = true}};
  cluster.add_node("g1", {.gpus = 2});
  const auto job = cluster.submit({.tasks = 3, .gpus = 1});
  cluster.advance(10s);
  CHECK(running(cluster, job) == 2);
}

TEST_CASE("a job gets only the model that it names") {
  auto cluster = eager_cluster();
  cluster.add_node("old", {.gpus = 4, .gpu_model = "Tesla V100"});
  cluster.add_node("new", {.gpus = 1, .gpu_model = "NVIDIA A100-SXM4"});

  const auto job = cluster.submit({.tasks = 2, .gpus = 1, .gpu_model = "a100"});
  cluster.advance(10s);
  CHECK(running(cluster, job) == 1);
  CHECK(cluster.task(job, 0).node == "new");
  CHECK_THROWS_WITH(cluster.submit({.gpus = 1, .gpu_model = "h100"}), Contains("Tesla V100"));
}

TEST_CASE("a job that waits for one model leaves a node's other models to others") {
  const auto plugin = std::make_shared<FlakyPlugin>("gpu", 3);
  plugin->devices[0].model = plugin->devices[1].model = "A100";
  plugin->devices[2].model = "T4";
  const bool dead = GENERATE(false, true);
  if (dead) plugin->sick["d0"] = "too hot";
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.plugins = {plugin}});
  if (!dead) cluster.submit({.gpus = 1, .gpu_model = "a100"});
  const auto waiter = cluster.submit({.gpus = 2, .gpu_model = "a100"});

  if (dead) {
    CHECK_THAT(chief_reason(cluster, waiter),
               Contains("a100") && Contains("d0 on g1 is unhealthy") && Contains("too hot"));
    CHECK(devices_of(cluster, {.gpus = 2}) == Strings{"d1", "d2"});
  } else {
    CHECK(devices_of(cluster, {.gpus = 1}) == Strings{"d2"});
    CHECK_THAT(chief_reason(cluster, cluster.submit({.gpus = 1})), Contains("held for job 2"));
    cluster.finish(1, 0);
    CHECK(running(cluster, waiter) == 1);
  }
}

TEST_CASE("a reservation holds no more GPUs of its model than it needs, and follows no other") {
  const auto mixed_node = [] {
    const auto plugin = std::make_shared<FlakyPlugin>("gpu", 4);
    for (auto& device : plugin->devices) device.model = device.id < "d2" ? "A100" : "T4";
    return TestCluster::Node{.resources = {{"licence", 2}}, .plugins = {plugin}};
  };
  auto cluster = eager_cluster();
  cluster.add_node("g1", mixed_node());

  SECTION("while it lacks something else") {
    cluster.submit({.resources = {{"licence", 1}}});
    cluster.submit({.gpus = 1, .resources = {{"licence", 2}}, .gpu_model = "a100"});
    CHECK(running(cluster, cluster.submit({.tasks = 2, .gpus = 1, .gpu_model = "a100"})) == 1);
  }
  SECTION("while others come and go") {
    cluster.add_node("g2", mixed_node());
    for (const std::string node : {"g1", "g2"})
      cluster.submit({.gpus = 1, .require = {node}, .gpu_model = "a100"});
    cluster.submit({.gpus = 2, .gpu_model = "a100"});
    cluster.submit({.tasks = 99, .gpus = 1, .gpu_model = "t4"}, Script{.runs_for = 1s});
    cluster.advance(10s);
    CHECK(queue_named(cluster, "root").reserved.at("gpu") == 2);
  }
}

TEST_CASE("equal parts of a GPU fit it, however they are rounded") {
  const auto parts = GENERATE(3U, 6U, 7U);
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.gpus = 1});
  CHECK(running(cluster, cluster.submit({.tasks = parts, .gpus = 1.0 / parts})) == parts);
}

TEST_CASE("a rack is named as listings show it, and a refusal speaks only of the open nodes") {
  auto cluster = eager_cluster();
  cluster.add_node("a1", {.rack = "r1", .gpus = 1});
  cluster.add_node("b1", {.rack = "r2"});
  CHECK(cluster.task(cluster.submit({.require = {"r2"}}), 0).node == "b1");
  CHECK(cluster.task(cluster.submit({.require = {"/r2"}}), 0).node == "b1");
  CHECK_THROWS_WITH(cluster.submit({.gpus = 1, .avoid = {"r1"}}),
                    Contains("no node that is open to it has any"));
  CHECK_THROWS_WITH(cluster.submit({.require = {"r3"}}), Contains("requires r3, but"));
}

TEST_CASE("a queue gives CPUs and memory for each GPU to tasks that name none") {
  auto cluster = eager_cluster("[queues.default]\ncpus_per_gpu = 3\nmemory_per_gpu = \"4G\"");
  cluster.add_node("g1", {.gpus = 4});
  cluster.submit({.gpus = 2});
  CHECK(node_named(cluster, "g1").used.at("cpus") == 6);
  cluster.submit({.cpus = 1, .gpus = 0.5});
  CHECK(node_named(cluster, "g1").used.at("cpus") == 7);
  CHECK(node_named(cluster, "g1").used.at("memory_mb") == 10 * gigabyte);
}

TEST_CASE("several GPUs are chosen by their links") {
  // Two NUMA nodes of three: d0 and d2 share an NVLink, d3 and d5 a PCIe switch.
  const auto plugin = std::make_shared<FlakyPlugin>("gpu", 6);
  for (int index = 0; index < 6; ++index) plugin->devices[index].numa_node = index / 3;
  plugin->devices[0].links["d2"] = plugin->devices[2].links["d0"] = link_cost::direct;
  plugin->devices[3].links["d5"] = plugin->devices[5].links["d3"] = link_cost::pcie_switch;
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.plugins = {plugin}});

  SECTION("best first") {
    CHECK(devices_of(cluster, {.gpus = 2}) == Strings{"d0", "d2"});
    CHECK(devices_of(cluster, {.gpus = 2}) == Strings{"d3", "d5"});
  }
  SECTION("within a NUMA node") {
    CHECK(devices_of(cluster, {.gpus = 3}) == Strings{"d0", "d1", "d2"});
  }
  SECTION("or spread") {
    const auto spread = devices_of(cluster, {.gpus = 2, .spread_gpus = true});
    CHECK(spread.front() < "d3");
    CHECK(spread.back() >= "d3");
  }
}

TEST_CASE("a plugin may choose among the free devices") {
  const auto plugin = std::make_shared<FlakyPlugin>("gpu", 4);
  plugin->registration.chooses = true;
  auto cluster = eager_cluster();
  cluster.add_node("g1", {.plugins = {plugin}});
  CHECK(devices_of(cluster, {.gpus = 2}) == Strings{"d2", "d3"});
  CHECK(devices_of(cluster, {.gpus = 1}) == Strings{"d1"});
}

TEST_CASE("GPU nodes can be kept from work that needs none, unless it opts in") {
  auto cluster = eager_cluster("keep_gpu_nodes = true");
  cluster.add_node("g1", {.gpus = 1});
  CHECK_THROWS_WITH(cluster.submit({}), Contains("--allow-gpu-nodes"));
  cluster.add_node("c1", {.cpus = 1});
  CHECK(running(cluster, cluster.submit({.tasks = 2})) == 1);
  CHECK(cluster.task(cluster.submit({.allow_gpu_nodes = true}), 0).node == "g1");
}

struct TwoBoards {
  std::ptrdiff_t times_programmed() const {
    return std::ranges::count_if(plugin->calls,
                                 [](auto& call) { return call.starts_with("program"); });
  }
  TaskStatus run(const std::string& bitstream) {
    return cluster.task(cluster.submit({.bitstream = bitstream}, Script{.runs_for = 0s}), 0);
  }

  std::shared_ptr<FlakyPlugin> plugin = std::make_shared<FlakyPlugin>("fpga", 2);
  TestCluster cluster = eager_cluster();
};

TEST_CASE_METHOD(TwoBoards, "a board that holds the bitstream is preferred, and not programmed") {
  cluster.add_node("f1", {.plugins = {plugin}});
  plugin->calls.clear();
  const auto with_fft = run("/fft.aocx").devices;
  CHECK(Strings{plugin->calls.at(0), plugin->calls.at(1)} ==
        Strings{"program /fft.aocx d0", "allocate d0"});
  const auto with_zip = run("/zip.aocx").devices;
  REQUIRE(with_fft != with_zip);

  CHECK(run("/zip.aocx").devices == with_zip);
  CHECK(run("/fft.aocx").devices == with_fft);
  CHECK(times_programmed() == 2);
}

TEST_CASE_METHOD(TwoBoards, "a task never starts on a board that its plugin cannot program") {
  plugin->registration.programs = false;
  cluster.add_node("f1", {.plugins = {plugin}});
  plugin->calls.clear();
  const auto task = run("/fft.aocx");
  CHECK(task.state == State::failed);
  CHECK_THAT(task.message, Catch::Contains("its plugin, flaky, cannot program it"));
  CHECK(plugin->calls.empty());

  const auto plain = cluster.submit({.resources = {{"fpga", 2}}}, Script{.runs_for = 0s});
  CHECK(cluster.task(plain, 0).state == State::succeeded);
}

TEST_CASE_METHOD(TwoBoards, "a board that holds the bitstream is preferred on another node too") {
  const std::string holder = GENERATE("f1", "f2");
  cluster.add_node("f1", {.plugins = {plugin}});
  cluster.add_node("f2", {.plugins = {plugin}});
  cluster.submit({.require = {holder}, .bitstream = "/fft.aocx"}, Script{.runs_for = 0s});

  for (int job = 0; job < 3; ++job) CHECK(run("/fft.aocx").node == holder);
  CHECK(times_programmed() == 1);
}

}  // namespace
}  // namespace heddle::testing
