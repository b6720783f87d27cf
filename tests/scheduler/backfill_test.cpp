#include "tests/scheduler/dice.hpp"
#include "tests/scheduler/story.hpp"

// Room that is held for a gang or a large task is lent to jobs that end before it is needed.
namespace heddle::testing {
namespace {

/// One that fills a node of 8 CPUs, by itself or as a gang.
JobSpec whole_node(bool as_gang) {
  return as_gang ? JobSpec{.tasks = 2, .cpus = 4, .gang = true} : JobSpec{.cpus = 8};
}

TEST_CASE("held room is lent to a job that ends in time, and to no other") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.submit({.cpus = 2, .time_limit = 10min});
  const auto holder = cluster.submit(whole_node(GENERATE(false, true)));
  const auto endless = cluster.submit({});
  const auto too_long = cluster.submit({.time_limit = 11min});
  const auto brief = cluster.submit({.tasks = 2, .time_limit = 9min});
  cluster.advance(2s);
  CHECK(running(cluster, brief) == 2);
  CHECK(running(cluster, endless) + running(cluster, too_long) == 0);
  CHECK_THAT(cluster.why(holder).back().message, Contains("by time limits, that is in 10m"));
  CHECK_THAT(chief_reason(cluster, too_long), Contains("with a --time under 9m"));

  cluster.advance(10min);
  CHECK(cluster.job(holder).state == State::running);
}

TEST_CASE("room is not lent for the time that a task in the way might take to be killed") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.submit({.cpus = 2, .time_limit = 12s});
  const auto holder = cluster.submit(whole_node(GENERATE(false, true)));
  cluster.submit({.time_limit = 11s}, Script{.ignores_sigterm = true});
  cluster.advance(12s);
  CHECK(cluster.job(holder).state == State::running);
}

TEST_CASE("nothing is lent while a task without a limit stands in the way") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.submit({.cpus = 2});
  const auto holder = cluster.submit(whole_node(GENERATE(false, true)));
  const auto brief = cluster.submit({.time_limit = 1s});
  cluster.advance(1min);
  CHECK(cluster.job(brief).state == State::pending);
  CHECK_THAT(cluster.why(holder).back().message, !Contains("by time limits"));
}

TEST_CASE("a job that only waits for room is told when there will be some") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.submit({.cpus = 8, .time_limit = 2h});
  const auto job = cluster.submit({});
  CHECK_THAT(cluster.why(job).back().message, Contains("by time limits, that is in 2h"));
}

struct Trial {
  bool with_fillers = false;
  bool some_end_early = false;
};

struct Outcome {
  std::chrono::milliseconds start{0};
  std::int64_t backfilled = 0;
};

/// A busy cluster, a job that has to wait, and after it a stream of others with time limits.
Outcome play(int seed, Trial trial) {
  Dice dice(seed);
  auto cluster = eager_cluster();
  bool are_stubborn = dice.one_in(2);  // Those in the way. The fillers always are.
  const auto submit = [&](JobSpec spec) {
    spec.time_limit = 1s * (10 + dice.below(300));
    const auto early = spec.time_limit * dice.below(100) / 100;
    Script script{.ignores_sigterm = are_stubborn};
    if (dice.one_in(2) && trial.some_end_early) script.runs_for = early;
    cluster.submit(spec, script);
  };
  const auto nodes = 1 + dice.below(4);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const auto name = "n" + std::to_string(node);
    cluster.add_node(name, {.rack = node % 2 == 0 ? "even" : "odd", .gpus = 4});
    for (auto jobs = 1 + dice.below(3); jobs > 0; --jobs)
      submit({.cpus = 1 + dice.below(2), .gpus = dice.below(2) * 1.0, .require = {name}});
  }
  // A task holds one node, and what runs on the others is no backfill.
  const bool is_gang = dice.one_in(2);
  const auto holder = cluster.submit({.tasks = is_gang ? 1 + dice.below(nodes) : 1,
                                      .cpus = 8,
                                      .gpus = dice.pick({1.0, 4.0}),
                                      .require = is_gang ? Strings{} : Strings{"n0"},
                                      .gang = is_gang});
  are_stubborn = true;
  for (int step = 0; step < 40 && trial.with_fillers; ++step) {
    submit({.tasks = 1 + dice.below(2),
            .cpus = 1 + dice.below(3),
            .gpus = dice.pick({0.0, 0.5, 1.0}),
            .allow_gpu_nodes = true,
            .gang = dice.one_in(5)});
    cluster.advance(1s * dice.below(10));
  }
  cluster.advance(6min);

  const auto& all = cluster.processes();
  const auto first = std::ranges::find(all, holder, &TestCluster::Process::job);
  REQUIRE(first != all.end());
  return {first->started, std::count_if(all.begin(), first, [&](const auto& each) {
            return each.job > holder && each.node == first->node;
          })};
}

TEST_CASE("backfill never delays the job that room is held for") {
  const auto first = number_in_environment("HEDDLE_FIRST_SEED", 0);
  std::int64_t backfilled = 0;
  for (auto seed = first; seed < first + number_in_environment("HEDDLE_SEEDS", 40); ++seed) {
    CAPTURE(seed);
    const auto undisturbed = play(seed, {}).start;
    for (const bool some_end_early : {false, true}) {
      CAPTURE(some_end_early);
      const auto outcome = play(seed, {.with_fillers = true, .some_end_early = some_end_early});
      REQUIRE(outcome.start.count() <= undisturbed.count());
      backfilled += outcome.backfilled;
    }
  }
  CHECK(backfilled > 0);
}

}  // namespace
}  // namespace heddle::testing
