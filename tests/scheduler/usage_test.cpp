// What users have held, and the order that favours those who have held least.

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

struct Lab {
  explicit Lab(const std::string& settings = {})
      : cluster{{.config = {.toml = "[queues.lab]\napplication_order = 'least_used'\n" + settings},
                 .offers_follow_events = true,
                 .script = {.runs_for = 1min}}} {
    cluster.add_node("n1", {.cpus = 16, .gpus = 4});
  }

  JobId submit(const std::string& user, std::uint32_t tasks, int priority = 0) {
    return cluster.client(user).submit(
        {.priority = priority, .command = {"task"}, .tasks = tasks, .gpus = 1});
  }
  std::uint32_t done(JobId job) { return cluster.job(job).counts.succeeded; }

  TestCluster cluster;
};

TEST_CASE_METHOD(
    Lab, "a light user overtakes a heavy user's backlog, and the heavy user is not starved") {
  const auto heavy = submit("hal", 10'000, 9);
  cluster.advance(20min + 30s);
  const auto light = submit("lil", 10'000);
  CHECK_THAT(cluster.why(heavy).back().message,
             Contains("Job 2 waits ahead") && Contains("used least lately (usage_half_life 7d)") &&
                 Contains("lil has used nothing"));

  cluster.advance(1min);
  CHECK(running(cluster, light) == 4);

  // Once both have had as much, they go on side by side.
  cluster.advance(1h);
  CHECK(done(light) == Approx(done(heavy)).margin(4));
  CHECK(running(cluster, heavy) == 2);
}

TEST_CASE("however much a user has had, a turn comes after the queue's patience") {
  Lab lab{"usage_patience = '10m'"};
  const auto heavy = lab.submit("hal", 10'000);
  lab.cluster.advance(3h);
  lab.submit("lil", 10'000);
  lab.cluster.advance(2min);
  const auto before = lab.done(heavy);
  lab.cluster.advance(1h);
  CHECK(lab.done(heavy) - before == 5);
}

TEST_CASE("usage outlasts the manager, and fades with its half-life") {
  Lab lab{"usage_half_life = '10m'"};
  lab.submit("hal", 40);
  lab.cluster.advance(10min);
  const auto [pause, first] = GENERATE(table<std::chrono::minutes, JobId>({{0min, 5}, {60min, 4}}));
  lab.cluster.crash_manager();
  lab.cluster.advance(pause);
  lab.cluster.restart_manager();

  // Hal had ten minutes of all GPUs, and Lil has one. Six half-lives make Hal's the less.
  lab.submit("lil", 4);
  lab.cluster.advance(70s);
  lab.submit("filler", 4);
  for (const auto* user : {"hal", "lil"})
    lab.cluster.client(user).submit({.command = {"task"}, .gpus = 4});
  lab.cluster.advance(2min);
  CHECK(lab.cluster.processes().at(48).job == first);
}

TEST_CASE_METHOD(Lab, "a user's priorities order that user's own jobs") {
  submit("hal", 4);
  submit("hal", 4);
  const auto urgent = submit("hal", 4, 1);
  cluster.advance(90s);
  CHECK(running(cluster, urgent) == 4);
}

TEST_CASE_METHOD(Lab, "a reload changes the order of the jobs that wait") {
  const auto heavy = submit("hal", 100);
  cluster.advance(150s);
  const auto light = submit("lil", 100);
  cluster.reload({.toml = "[queues.lab]"});
  cluster.advance(1min);
  CHECK(running(cluster, heavy) == 4);
  cluster.reload({.toml = "[queues.lab]\napplication_order = 'least_used'"});
  cluster.advance(1min);
  CHECK(running(cluster, light) == 4);
}

TEST_CASE("usage is summed by user, queue and day, with what still runs") {
  TestCluster cluster{{.config = {.toml = "[queues.a]\n[queues.b]"},
                       .offers_follow_events = true,
                       .heartbeat_period = 0s}};
  cluster.add_node("n1", {.gpus = 2});
  auto ann = cluster.client("ann", {}, Role::user);
  const auto job =
      ann.submit({.queue = "a", .command = {"task"}, .tasks = 2, .cpus = 2, .gpus = 0.5});
  cluster.advance(10h);
  cluster.finish(job, 0);
  cluster.client("bo").submit({.queue = "b", .command = {"task"}});
  cluster.advance(20h);
  cluster.restart_manager();

  const auto all = ann.usage();
  REQUIRE(all.size() == 2);
  const auto a_minute = [](double hours) { return Approx(hours).margin(2.0 / 60); };
  CHECK(all[0].queue == "root.a");
  CHECK(all[0].hours.at("cpus") == a_minute(2 * (10 + 30)));
  CHECK(all[0].hours.at("gpu") == a_minute(0.5 * (10 + 30)));
  CHECK(all[1].user == "bo");
  CHECK(all[1].hours.at("cpus") == a_minute(20));

  const std::chrono::sys_days second_day{std::chrono::year{2000} / 1 / 2};
  cluster.advance(1h);
  CHECK(ann.usage(second_day, second_day).at(1).hours.at("cpus") == a_minute(7));
}

}  // namespace
}  // namespace heddle::testing
