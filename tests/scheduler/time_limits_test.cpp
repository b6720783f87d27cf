#include <csignal>

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

struct TimedLab {
  TimedLab() { cluster.add_node("n1", {.cpus = 4}); }

  static JobSpec taking(double cpus, std::chrono::milliseconds time = {}) {
    return {.command = {"task"}, .cpus = cpus, .time_limit = time};
  }

  TestCluster cluster = eager_cluster(R"(
    [queues.lab]
    default_time = "10m"
    maximum_time = "1h")");
  Client ann = cluster.client("ann", {}, Role::user);
  Client admin = cluster.client("root");
};

TEST_CASE_METHOD(
    TimedLab,
    "a job with no --time gets its queue's default, and none gets more than the maximum") {
  CHECK_THROWS_WITH(ann.submit(taking(1, 2h)),
                    Contains("2h is above the maximum_time of queue root.lab, which is 1h"));
  const auto job = ann.submit(taking(4));
  const auto next = ann.submit(taking(4));
  CHECK_THAT(cluster.why(next).back().message, Contains("10m, the default_time of queue root.lab"));
  cluster.advance(10min);
  CHECK(cluster.job(job).state == State::timed_out);
  CHECK_THAT(cluster.job(job).message,
             Contains("which queue root.lab gives to jobs with no --time"));
}

TEST_CASE_METHOD(TimedLab, "with no default, a job gets the maximum") {
  cluster.reload({.toml = "[queues.lab]\nmaximum_time = '1h'"});
  CHECK(cluster.job(ann.submit(taking(1))).time_limit == 1h);
}

TEST_CASE_METHOD(TimedLab,
                 "a job that is above a lowered maximum waits, says so, and holds up no other") {
  const auto filler = ann.submit(taking(4));
  const auto job = ann.submit(taking(4, 1h));
  const auto behind = ann.submit(taking(1));
  cluster.reload({.toml = "[queues.lab]\nmaximum_time = '30m'"});
  cluster.finish(filler, 0);
  CHECK(cluster.job(behind).state == State::running);
  cluster.finish(behind, 0);
  CHECK_THAT(chief_reason(cluster, job),
             Contains("time_limit: Its limit of 1h is above the maximum_time"));
  ann.update(job, {.time_limit = 30min});
  CHECK(cluster.job(job).state == State::running);
}

TEST_CASE_METHOD(TimedLab,
                 "a new time limit reaches a task that runs, whatever is down meanwhile") {
  auto spec = taking(1, 10min);
  spec.signal = SIGUSR1;
  spec.grace = 1min;
  const auto job = ann.submit(spec);
  cluster.advance(5min);
  const bool outage = GENERATE(false, true);
  if (outage) cluster.partition("n1");
  ann.update(job, {.time_limit = 20min});
  if (outage) {
    cluster.restart_manager();
    cluster.heal("n1");
  }
  cluster.advance(1h);
  const auto& process = cluster.processes().at(0);
  CHECK(process.ended == 20min);
  CHECK(process.warnings == decltype(process.warnings){{19min, SIGUSR1}});
}

TEST_CASE_METHOD(TimedLab,
                 "only an admin goes above the maximum, and that holds for later tasks too") {
  auto spec = taking(4);
  spec.tasks = 2;
  const auto job = ann.submit(spec);
  CHECK_THROWS_WITH(ann.update(job, {.time_limit = 2h}), Contains("maximum_time"));
  CHECK_THROWS_WITH(ann.update(job, {.time_limit = 0h}), Contains("unlimited time is above"));
  admin.update(job, {.time_limit = 2h});
  cluster.restart_manager();
  cluster.advance(3h);
  CHECK(cluster.processes().at(1).started == 2h);
  CHECK(running(cluster, job) == 1);
}

TEST_CASE_METHOD(TimedLab, "a job that was backfilled cannot give itself more time") {
  ann.submit(taking(3, 1h));
  const auto large = ann.submit(taking(4, 1h));
  const auto small = ann.submit(taking(1, 10min));
  REQUIRE(running(cluster, small) == 1);
  CHECK_THROWS_WITH(ann.update(small, {.time_limit = 1h}), Contains("job 2 is waiting for n1"));
  ann.update(small, {.time_limit = 5min});
  cluster.advance(1h);
  CHECK(running(cluster, large) == 1);
}

TEST_CASE_METHOD(TimedLab, "tasks that timed out can be retried with more time") {
  const auto job = ann.submit(taking(1));
  cluster.advance(10min);
  CHECK_THROWS_WITH(ann.update(job, {.time_limit = 2h}), Contains("maximum_time"));
  ann.update(job, {.time_limit = 1h});
  CHECK(ann.retry(job) == 1);
  cluster.advance(59min);
  CHECK(running(cluster, job) == 1);
}

}  // namespace
}  // namespace heddle::testing
