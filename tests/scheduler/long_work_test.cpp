#include <csignal>

#include "tests/scheduler/story.hpp"

// Preemption takes a task that has run for 10 minutes only if its job or the admin has agreed.
namespace heddle::testing {
namespace {

const std::string two_queues = "[queues.a]\n[queues.b]\n";
const std::string admin_agrees = "preemption.enabled = true\n";
const Script deaf{.ignores_sigterm = true};

JobSpec work_in(const std::string& queue, std::uint32_t tasks = 1) {
  return {.queue = queue, .tasks = tasks, .memory_mb = gigabyte};
}

TestCluster four_cpus(const std::string& toml = two_queues) {
  auto cluster = eager_cluster(toml);
  cluster.add_node("n1", {.cpus = 4, .memory_mb = 4 * gigabyte});
  return cluster;
}

std::string all_reasons_of(TestCluster& cluster, JobId job) {
  std::string text;
  for (const auto& reason : cluster.why(job)) text += reason.message + '\n';
  return text;
}

TEST_CASE("long work: a task is a victim only in its first 10 minutes, and why says so") {
  const auto [age, is_taken] =
      GENERATE(table<std::chrono::seconds, bool>({{599s, true}, {600s, false}, {7200s, false}}));
  auto cluster = four_cpus();
  const auto borrower = cluster.submit(work_in("a", 4), deaf);
  cluster.advance(age);
  const auto owner = cluster.submit(work_in("b"));
  cluster.advance(1min);
  REQUIRE(running(cluster, owner) == (is_taken ? 1 : 0));
  if (is_taken) return;

  CHECK(cluster.processes().back().warnings.empty());
  CHECK_THAT(all_reasons_of(cluster, owner),
             Contains("root.b is below its guarantee") && Contains("tasks of job 1") &&
                 Contains("10 minutes") && Contains("--preemptible") &&
                 Contains("preemption.enabled = true"));
  cluster.finish(borrower, 0);
  CHECK(running(cluster, owner) == 1);
}

TEST_CASE("long work: it is taken if its job or the admin has agreed") {
  auto spec = work_in("a", 4);
  auto toml = two_queues;
  SECTION("--preemptible") { spec.preemptible = true; }
  SECTION("--signal") { spec.signal = SIGUSR1; }
  SECTION("--grace") { spec.grace = 0s; }
  SECTION("the admin") { toml = admin_agrees + toml; }
  auto cluster = four_cpus(toml);
  cluster.submit(spec, deaf);
  cluster.advance(20min);
  const auto owner = cluster.submit(work_in("b"));
  cluster.advance(1min);
  CHECK(running(cluster, owner) == 1);
}

TEST_CASE("long work: a restart leaves each task its own age") {
  auto cluster = four_cpus();
  const auto borrower = cluster.submit(work_in("a", 5), deaf);
  cluster.advance(20min);
  cluster.finish(borrower, 0);
  cluster.advance(1min);
  cluster.restart_manager();
  cluster.advance(1min);
  cluster.restart_manager();

  const auto owner = cluster.submit(work_in("b", 2));
  cluster.advance(10s);
  CHECK_THAT(all_reasons_of(cluster, owner), Contains("promised") && Contains("10 minutes"));
  cluster.advance(1min);
  CHECK(running(cluster, owner) == 1);
  for (std::uint32_t task = 1; task <= 4; ++task)
    CHECK(cluster.task(borrower, task).preemptions == (task == 4 ? 1U : 0U));
}

TEST_CASE("long work: the youngest task goes first after a restart too") {
  auto cluster = four_cpus();
  auto late = work_in("a");
  late.hold = true;
  const auto youngest = cluster.submit(late, deaf);
  cluster.submit(work_in("a", 3), deaf);
  cluster.advance(1min);
  cluster.client().release(youngest);
  cluster.advance(1min);
  cluster.restart_manager();
  cluster.submit(work_in("b"));
  cluster.advance(1min);
  CHECK(cluster.task(youngest, 0).preemptions == 1);
}

TEST_CASE("long work: a reload that withdraws the admin's agreement spares those under notice") {
  auto cluster = four_cpus(admin_agrees + two_queues);
  const auto borrower = cluster.submit(work_in("a", 4), deaf);
  cluster.advance(20min);
  const auto owner = cluster.submit(work_in("b"));
  cluster.advance(5s);
  REQUIRE_THAT(chief_reason(cluster, owner), Contains("will be preempted"));
  cluster.reload({.toml = two_queues});
  cluster.advance(5min);
  CHECK(running(cluster, borrower) == 4);
  CHECK(cluster.processes().size() == 4);
  CHECK(cluster.broken_invariants().empty());

  cluster.reload({.toml = admin_agrees + two_queues});
  cluster.advance(1min);
  CHECK(running(cluster, owner) == 1);
}

TEST_CASE("long work: a gang is spared, and a gang that waits is told why") {
  auto cluster = four_cpus();
  auto pair = work_in("a", 2);
  pair.gang = true;
  cluster.submit(pair, deaf);
  cluster.submit(pair, deaf);
  cluster.advance(11min);
  pair.queue = "b";
  const auto owner = cluster.submit(pair);
  cluster.advance(1min);
  CHECK(running(cluster, owner) == 0);
  CHECK_THAT(all_reasons_of(cluster, owner), Contains("tasks of job 2") && Contains("10 minutes"));
}

TEST_CASE("long work: a higher priority spares it too") {
  auto cluster = four_cpus("[queues.a]\npriority_preemption = true");
  cluster.submit(work_in("a", 4), deaf);
  cluster.advance(11min);
  auto urgent = work_in("a");
  urgent.priority = 5;
  const auto job = cluster.submit(urgent);
  cluster.advance(1min);
  CHECK(running(cluster, job) == 0);
  CHECK_THAT(all_reasons_of(cluster, job), Contains("higher priority") && Contains("10 minutes"));
}

TEST_CASE("long work: why does not blame it where no task could be taken anyway") {
  auto cluster = four_cpus("[queues.a]\npreemptible = false\n[queues.b]");
  cluster.submit(work_in("a", 4), deaf);
  cluster.advance(11min);
  const auto owner = cluster.submit(work_in("b"));
  CHECK_THAT(all_reasons_of(cluster, owner), Contains("exempt") && !Contains("10 minutes"));
}

TEST_CASE("long work: YARN's files take it, and their rounds take GPUs back") {
  const bool is_small = GENERATE(false, true);
  const std::uint32_t gpus = is_small ? 8 : 16;
  TestCluster cluster{{.config = {.toml = R"(
    rules = "yarn"
    dominant = true
    resource_kinds = ["gpu"]
    preemption.enabled = true
    queues.a = { capacity = 50, user_limit_factor = 2 }
    queues.b = { capacity = 50 })"}}};
  cluster.add_node("n1", {.cpus = 128, .memory_mb = 1024 * gigabyte, .gpus = gpus});
  cluster.submit({.queue = "a", .tasks = gpus, .gpus = 1});
  cluster.advance(20min);
  const auto owner = cluster.submit({.queue = "b", .tasks = gpus / 2, .gpus = 1});
  cluster.advance(10min);
  // A round takes a tenth of the cluster, and a tenth of 8 GPUs is none.
  if (is_small) {
    CHECK_THAT(all_reasons_of(cluster, owner), Contains("total_preemption_per_round"));
  } else {
    CHECK(running(cluster, owner) == 8);
  }
}

}  // namespace
}  // namespace heddle::testing
