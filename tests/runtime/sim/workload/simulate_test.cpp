#include "runtime/sim/workload/simulate.hpp"

#include <map>
#include <set>

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "heddle/test_cluster.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/load.hpp"
#include "runtime/sim/workload/formats/read.hpp"
#include "runtime/sim/workload/report/report.hpp"
#include "runtime/sim/workload/rng.hpp"
#include "runtime/sim/workload/routing.hpp"
#include "tests/support/files.hpp"

namespace heddle::workload {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

/// Nodes of one CPU each, in racks of four.
Setup cluster_of(int nodes, const std::string& toml = {}) {
  Setup setup{.config = config_from_toml(toml, "heddle.toml").config};
  for (int at = 0; at < nodes; ++at)
    setup.nodes.push_back({fmt::format("n{}", at), fmt::format("r{}", at / 4), 1, 1024});
  return setup;
}

double longest_wait(const Results& results, std::size_t queue = 0) {
  return results.queues.at(queue).wait_percentiles.at(100);
}

TEST_CASE("waits and utilisation are what the arithmetic says") {
  // Two CPUs: both busy for 100 s, then one for 50 s, by a job that came at 10 s.
  const Workload workload{
      .jobs = {{.tasks = 2, .runs_for = 100s}, {.arrives = 10s, .runs_for = 50s}}};
  const auto results = simulate(workload, cluster_of(2));
  CHECK(results.seconds == 150);
  CHECK(results.jobs.succeeded == 2);
  CHECK(results.tasks_started == 3);
  REQUIRE(results.utilisation.size() == 1);
  CHECK(results.utilisation[0].mean == Approx(250.0 / 300));
  CHECK(results.utilisation[0].peak == 1);
  CHECK(results.queues.at(0).mean_wait == 45);
  CHECK(longest_wait(results) == 90);
  CHECK(results.queues[0].cpu_hours == Approx(250.0 / 3600));
  CHECK(results.timeline.at(50)[gauge::waiting] == 1);
  CHECK(results.timeline.at(120)[gauge::cpus] == 1);
}

TEST_CASE("years between jobs keep the timeline short and the means exact") {
  const Workload workload{.jobs = {{.runs_for = 1000h}, {.arrives = 39'000h, .runs_for = 1000h}}};
  const auto results = simulate(workload, cluster_of(1));
  CHECK(results.utilisation.at(0).mean == Approx(0.05));
  CHECK(results.timeline.size() <= 512);
}

std::string start_of(JobId job, Span time) {
  return fmt::format("job {} at {} ms", job, time.count());
}

// Lone tasks are left out. Where a gang's hold goes, and so which of them are backfilled beside it,
// depends on the order in which tasks end within one instant.
TEST_CASE("gangs start when they would with real agents and every heartbeat") {
  Workload workload;
  for (std::uint32_t at = 0; at < 30; ++at) {
    workload.jobs.push_back({.arrives = at * 7s,
                             .tasks = 1 + at * 5 % 4,
                             .gang = true,
                             .runs_for = 20s + at * 13 % 50 * 1010ms,
                             .time_limit = 75s});
  }
  TestCluster cluster{{.offers_follow_events = true}};
  for (int at = 0; at < 4; ++at)
    cluster.add_node(fmt::format("n{}", at), {.rack = "r0", .cpus = 1});
  for (const auto& job : workload.jobs) {
    cluster.advance(job.arrives - cluster.elapsed());
    cluster.submit({.tasks = job.tasks, .time_limit = job.time_limit, .gang = true},
                   Script{.runs_for = job.runs_for});
  }
  cluster.advance(1h);
  std::multiset<std::string> expected;
  for (const auto& process : cluster.processes()) {
    if (workload.jobs[process.job - 1].tasks > 1)
      expected.insert(start_of(process.job, process.started));
  }

  std::multiset<std::string> starts;
  Span now{0};
  auto setup = cluster_of(4);
  setup.all_heartbeats = GENERATE(false, true);
  setup.on_progress = [&](const Progress& progress) { now = progress.now; };
  setup.on_start = [&](const Job& job, const TaskStatus&) {
    if (job.tasks > 1) starts.insert(start_of(&job - workload.jobs.data() + 1, now));
  };
  CHECK(longest_wait(simulate(workload, setup)) > 60);
  CHECK(starts == expected);
}

TEST_CASE("a guarantee comes back after the grace period, and the victim starts afresh") {
  const Workload workload{.jobs = {{.queue = "a", .tasks = 2, .runs_for = 1h},
                                   {.queue = "b", .arrives = 10s, .runs_for = 60s}}};
  const auto results =
      simulate(workload, cluster_of(2, "[preemption]\ngrace = '30s'\n[queues.a]\n[queues.b]"));
  CHECK(results.queues.at(0).preemptions == 1);
  CHECK(longest_wait(results, 1) == Approx(30).margin(0.1));
  CHECK(results.seconds == Approx(10 + 30 + 60 + 3600).margin(0.1));
}

TEST_CASE("YARN's rounds of preemption are held while other tasks come and go") {
  Workload workload{.jobs = {{.queue = "a", .tasks = 6, .runs_for = 1h},
                             {.queue = "c", .tasks = 1000, .runs_for = 2s},
                             {.queue = "b", .arrives = 1s, .tasks = 3, .runs_for = 1h}}};
  auto setup = cluster_of(8, R"(
    rules = "yarn"
    preemption = { enabled = true, share_per_round = 0.5 }
    queues.a = { capacity = "20%", user_limit_factor = 10 }
    queues.b = { capacity = "40%" }
    queues.c = { capacity = "40%" })");
  std::map<std::string, Span> last_start;
  Span now{0};
  setup.on_progress = [&](const Progress& progress) { now = progress.now; };
  setup.on_start = [&](const Job& job, const TaskStatus&) { last_start[job.queue] = now; };
  CHECK(simulate(workload, setup).queues.at(0).preemptions >= 2);
  CHECK(last_start.at("b") < 5min);
}

TEST_CASE("a job is stopped at its time limit, and one that follows it never comes") {
  const Workload workload{.jobs = {{.runs_for = 10s},
                                   {.follows = true, .runs_for = 1h, .time_limit = 1min},
                                   {.follows = true, .runs_for = 1s}}};
  const auto results = simulate(workload, cluster_of(2));
  CHECK(results.seconds == 70);
  CHECK(results.jobs.submitted == 2);
  CHECK(results.jobs.timed_out == 1);
}

TEST_CASE("a job that is refused, or waits for ever, is told of with its reason") {
  const Workload workload{.jobs = {{.name = "endless"},
                                   {.name = "huge", .cpus = 2, .runs_for = 1s},
                                   {.name = "patient", .runs_for = 1s}}};
  const auto results = simulate(workload, cluster_of(1));
  REQUIRE(results.warnings.size() == 2);
  CHECK_THAT(results.warnings[0], Contains("'huge'") && Contains("needs 2 CPUs"));
  CHECK_THAT(results.warnings[1], Contains("'patient'") && Contains("none is free"));
  CHECK_THROWS_WITH(simulate({.jobs = {{.queue = "nowhere"}}}, cluster_of(1)),
                    Contains("every job is refused"));
}

TEST_CASE("filling a cluster turns away what does not fit, and matches models exactly") {
  const Workload workload{.fills = true,
                          .jobs = {{.name = "=1+1", .gpus = 0.75, .gpu_models = {"A10"}},
                                   {.arrives = 1s, .gpus = 0.5, .gpu_models = {"A10"}},
                                   {.name = "a,\"b\"", .arrives = 2s, .gpus = 2}}};
  auto setup = cluster_of(0);
  setup.nodes = {{"big", "", 8, 1024, 2, "A100"}, {"small", "", 8, 1024, 1, "A10"}};
  std::string rows;
  setup.on_start = [&](const Job& job, const TaskStatus& task) {
    rows += placement_row(job, task);
  };
  const auto results = simulate(workload, setup);
  CHECK(rows == "'=1+1,small,0\n\"a,\"\"b\"\"\",big,0|1\n");
  CHECK(results.jobs.turned_away == 1);
  CHECK(results.utilisation.back().last == Approx(2.75 / 3));
}

TEST_CASE("a job goes where a route says, or else to the leaf that is named as its category") {
  Workload workload{
      .jobs = {{.user = "ann", .category = "LS"}, {.category = "LS"}, {.category = "BE"}}};
  const std::vector<Route> routes{{"", "rest"}, {"Ann", "vip"}, {"bob", "vip"}};
  route_jobs(workload, cluster_of(0, "[queues.ls]\n[queues.vip]\n[queues.rest]").config, routes);
  CHECK(workload.jobs[0].queue == "vip");
  CHECK(workload.jobs[1].queue == "root.ls");
  CHECK(workload.jobs[2].queue == "rest");
  CHECK_THAT(workload.warnings.at(0), Contains("'bob'"));
}

TEST_CASE("a category that names two leaves chooses neither") {
  const auto config = cluster_of(0, "queues = { a = {}, b = {}, 'a.ls' = {}, 'b.LS' = {} }").config;
  const auto [route, queue, warnings] =
      GENERATE(table<Route, std::string, std::size_t>({{Route{"", "b.LS"}, "b.LS", 1},
                                                       {Route{"ls", "b.LS"}, "b.LS", 0},
                                                       {Route{"ann", "a.ls"}, "", 1}}));
  Workload workload{.jobs = {{.category = "LS"}, {.category = "ls"}, {.user = "ann"}}};
  route_jobs(workload, config, std::array{route});
  CHECK(workload.jobs[0].queue == queue);
  CHECK(workload.jobs[1].queue == queue);
  REQUIRE(workload.warnings.size() == warnings);
  for (const auto& warning : workload.warnings)
    CHECK_THAT(warning, Contains("names root.a.ls and root.b.LS") && Contains("--queue LS=QUEUE"));
}

TEST_CASE("no time limit ends a task in a cluster that is being filled") {
  const Workload workload{.fills = true, .jobs = {{}, {.arrives = 3h}}};
  const auto* limit = GENERATE("default_time = '1h'", "maximum_time = '2h'");
  const auto results = simulate(workload, cluster_of(1, fmt::format("queues.default.{}", limit)));
  CHECK(results.jobs.timed_out == 0);
  CHECK(results.jobs.running == 1);
  CHECK(results.jobs.turned_away == 1);
}

TEST_CASE("no task is preempted in a cluster that is being filled") {
  const Workload workload{.fills = true,
                          .jobs = {{.queue = "a", .tasks = 2}, {.queue = "b", .arrives = 1s}}};
  const auto results =
      simulate(workload, cluster_of(2, "preemption.grace = '0s'\n[queues.a]\n[queues.b]"));
  CHECK(results.queues.at(0).preemptions == 0);
  CHECK(results.jobs.turned_away == 1);
}

TEST_CASE("where only memory counts, the processors of an SWF file still run one task each") {
  const auto workload = read_workload({"; MaxNodes: 2\n; MaxProcs: 4\n"
                                       "1 0 0 100 4 -1 -1 4 -1      -1 1 1 1 -1 -1 -1 -1 -1\n"
                                       "2 0 0 100 3 -1 -1 3 -1 4194304 1 1 1 -1 -1 -1 -1 -1\n"},
                                      {});
  auto setup = cluster_of(0, GENERATE("rules = 'yarn'", "dominant = false"));
  setup.nodes = workload.nodes;
  const auto results = simulate(workload, setup);
  CHECK(results.jobs.succeeded == 2);
  REQUIRE(results.utilisation.size() == 1);
  CHECK(results.utilisation[0].peak == 1);
  CHECK(longest_wait(results) == Approx(100).margin(2));
  REQUIRE(results.warnings.size() == 1);
  CHECK_THAT(results.warnings[0], Contains("DefaultResourceCalculator"));
}

TEST_CASE("an SWF job runs however many processors it has") {
  const auto workload = read_workload({"; MaxNodes: 64\n; MaxProcs: 4096\n"
                                       "1 0 0 100 4096 -1 -1 4096 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"
                                       "2 0 0 100 2049 -1 -1 2049 -1 -1 1 1 1 -1 -1 -1 -1 -1\n"},
                                      {});
  auto setup = cluster_of(0);
  setup.nodes = workload.nodes;
  const auto results = simulate(workload, setup);
  CHECK(results.jobs.succeeded == 2);
  CHECK(results.tasks_started == 4096 + 2049);
  CHECK(longest_wait(results) == Approx(100).margin(2));
}

TEST_CASE("a peak above the capacity draws a warning with its cause") {
  const Workload workload{.jobs = {{.tasks = 4, .memory_mb = 512, .runs_for = 1min}}};
  const auto results = simulate(workload, cluster_of(1, "dominant = false"));
  REQUIRE(results.warnings.size() == 1);
  CHECK_THAT(results.warnings[0], Contains("200.00% of the CPUs, since only memory counts"));
}

TEST_CASE("a refusal names GPU models as the files do, and no option that a simulation lacks") {
  const auto [job, ending] = GENERATE(table<Job, std::string>({
      {Job{.cpus = 12, .gpus = 1, .gpu_models = {"G2"}},
       "needs 12 CPUs on one node, but the largest with the GPU model 'G2', small, has 8 CPUs"},
      {Job{.gpus = 1, .gpu_models = {"V100M16", "V100M32"}},
       "of the model 'V100M16|V100M32', but the cluster has only 'A100' and 'G2'"},
      {Job{.gpus = 1, .time_limit = 3h}, "the maximum_time of queue root.default, which is 2h"},
      {Job{}, "all its nodes are kept for work that does"},
  }));
  auto setup = cluster_of(0, "keep_gpu_nodes = true\nqueues.default.maximum_time = '2h'");
  setup.nodes = {{"big", "", 16, 1024, 2, "A100"}, {"small", "", 8, 1024, 1, "G2"}};
  CHECK_THROWS_WITH(simulate({.jobs = {job}}, setup), Catch::EndsWith(ending));
}

TEST_CASE("a block lies on one node, and on two more in another rack") {
  const auto nodes = cluster_of(12).nodes;
  const Rng rng{7, nodes};
  const auto rack_of = [](const std::string& host) { return std::stoi(host.substr(1)) / 4; };
  std::set<std::string> firsts;
  for (std::uint32_t task = 0; task < 200; ++task) {
    const auto hosts = rng.hosts_of_block(0, task, 3);
    REQUIRE(std::set(hosts.begin(), hosts.end()).size() == 3);
    REQUIRE(rack_of(hosts[0]) != rack_of(hosts[1]));
    REQUIRE(rack_of(hosts[1]) == rack_of(hosts[2]));
    firsts.insert(hosts[0]);
  }
  CHECK(firsts.size() == nodes.size());
  CHECK(Rng{7, std::span{nodes}.first(2)}.hosts_of_block(0, 0, 3).size() == 2);
}

TEST_CASE("the page keeps people's text as text") {
  auto results = simulate({.jobs = {{.replicas = 1, .runs_for = 1s}}}, cluster_of(1));
  results.queues.at(0).path = "<img src=x>";
  results.warnings = {"<script>"};
  const auto page = as_html(results, std::array{Input{"--tasks", "\"><a href=x>"}});
  CHECK_THAT(page, Contains("&#60;img src=x&#62;") && Contains("<polyline") && Contains("<rect"));
  CHECK_THAT(page, !Contains("<img") && !Contains("<script") && !Contains("<a "));
}

TEST_CASE("on Facebook's workload, delay scheduling takes small jobs past 95% node-local") {
  const auto trace = testing::public_data("swim/FB-2009_samples_24_times_1hr_0.tsv");
  if (!trace) return;
  const auto folder = testing::source_folder() / "examples/simulate";
  auto workload = read_workload({read_file(*trace, limits::workload_file_bytes)}, {});
  const auto nodes =
      read_nodes({read_file(folder / "nodes.csv", limits::workload_file_bytes)}, workload.warnings);
  const auto locality_under = [&](const char* config) {
    return simulate(workload, {load_config(std::array{folder / config}).config, nodes}).locality;
  };

  const auto off = locality_under("delay-off.toml");
  const auto on = locality_under("delay-on.toml");
  for (std::size_t size = 0; size < 3; ++size) {
    CAPTURE(on.at(size).most);
    CHECK(off.at(size).share(0) < 0.85);
    CHECK(on.at(size).share(0) > 0.95);
  }
}

}  // namespace
}  // namespace heddle::workload
