// What an owner can do about a job after submitting it.

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

struct Sweep {
  Sweep() { cluster.add_node("n1", {.cpus = 4}); }

  std::vector<State> states(JobId job) {
    std::vector<State> all;
    for (const auto& task : client.show(job).tasks) all.push_back(task.state);
    return all;
  }
  void restart_manager() {
    cluster.restart_manager();
    cluster.advance(5s);
  }

  TestCluster cluster = eager_cluster();
  Client client = cluster.client();
};

using State::cancelled, State::failed, State::pending, State::succeeded;
constexpr auto active = State::running;  // Since `running` counts tasks.

TEST_CASE_METHOD(Sweep, "a retry runs the failed tasks alone, in the same job") {
  const auto job = cluster.submit({.tasks = 3});
  cluster.finish(job, 0);
  cluster.finish(job, 1, 3);
  cluster.finish(job, 2, 4);
  REQUIRE(cluster.job(job).exit_code == 3);
  if (GENERATE(false, true)) restart_manager();

  CHECK(client.retry(job) == 2);
  CHECK(states(job) == std::vector{succeeded, active, active});
  if (GENERATE(false, true)) restart_manager();
  cluster.finish(job, 1);
  cluster.finish(job, 2, 5);
  CHECK(cluster.job(job).exit_code == 5);

  CHECK(client.retry(job) == 1);
  cluster.finish(job, 2);
  CHECK(cluster.job(job).state == succeeded);
  CHECK(cluster.task(job, 2).attempts == 3);
  CHECK(cluster.processes().size() == 6);
  CHECK(client.retry(job) == 0);
  require_empty_ledger(cluster);
}

TEST_CASE_METHOD(Sweep,
                 "a job that still runs can be retried, and its tasks get their retries anew") {
  const auto job = cluster.submit({.tasks = 2, .retries = 1});
  for (int attempt = 0; attempt < 2; ++attempt) cluster.finish(job, 0, 1);
  CHECK(client.retry(job) == 1);
  cluster.finish(job, 0, 1);
  CHECK(cluster.task(job, 0).attempts == 4);
  for (const auto task : {0, 1}) cluster.finish(job, task);
  CHECK(cluster.job(job).state == succeeded);
}

TEST_CASE_METHOD(Sweep, "retrying the failures of a cancelled job leaves the rest cancelled") {
  const auto job = cluster.submit({.tasks = 4, .cpus = 4});
  cluster.finish(job, 0, 1);
  cluster.cancel(job);
  CHECK(client.retry(job, {.failed = true}) == 1);
  restart_manager();
  CHECK(states(job) == std::vector{active, cancelled, cancelled, cancelled});
  cluster.finish(job, 0);
  CHECK(cluster.job(job).message == "3 of its tasks were cancelled");

  CHECK(client.retry(job, {.cancelled = true}) == 3);
  for (const auto task : {1, 2, 3}) cluster.finish(job, task);
  CHECK(cluster.job(job).state == succeeded);
}

TEST_CASE_METHOD(Sweep, "a retry takes what it names, or else all that did not succeed") {
  const auto job = cluster.submit({.tasks = 3});
  cluster.finish(job, 0);
  cluster.finish(job, 1, 1);
  cluster.cancel(job);
  const auto [which, expected] = GENERATE(table<Retry, std::vector<State>>({
      {{}, {succeeded, active, active}},
      {{.cancelled = true}, {succeeded, failed, active}},
      {{.tasks = {{0, 0}}}, {active, failed, cancelled}},
  }));
  client.retry(job, which);
  CHECK(states(job) == expected);
}

TEST_CASE_METHOD(Sweep, "an outline lists one task for each run of those that were never tried") {
  const auto job = cluster.submit({.tasks = 1'000'000, .cpus = 2});
  client.cancel(job, {{500, 599}});
  std::vector<std::pair<std::uint32_t, State>> listed;
  for (const auto& task : client.outline(job).tasks) listed.emplace_back(task.index, task.state);
  CHECK(listed ==
        decltype(listed){{0, active}, {1, active}, {2, pending}, {500, cancelled}, {600, pending}});
  CHECK(client.summary(job).counts.pending() == 999'898);
}

TEST_CASE_METHOD(Sweep, "a gang is retried whole, and loses no task alone") {
  const auto gang = cluster.submit({.tasks = 2, .gang = true});
  CHECK_THROWS_WITH(client.cancel(gang, {{0, 0}}), Contains("stop together"));
  cluster.finish(gang, 0);
  CHECK_THROWS_WITH(client.retry(gang), Contains("once it has ended"));
  cluster.finish(gang, 1, 1);
  client.hold(cluster.submit({.tasks = 4}));  // It fills the node.

  CHECK(client.retry(gang) == 2);
  restart_manager();
  CHECK(states(gang) == std::vector{pending, pending});
  cluster.cancel(gang + 1);
  for (const auto task : {0, 1}) cluster.finish(gang, task);
  CHECK(cluster.job(gang).state == succeeded);
}

TEST_CASE_METHOD(Sweep, "a dependant that was cancelled can follow its repaired predecessor") {
  const auto first = cluster.submit({});
  const auto second = cluster.submit({.after = {first}});
  cluster.finish(first, 0, 1);
  REQUIRE(cluster.job(second).state == cancelled);
  CHECK_THROWS_WITH(client.retry(second, {.cancelled = true}), Contains("retry that first"));
  client.retry(first);
  client.retry(second, {.cancelled = true});
  CHECK_THAT(chief_reason(cluster, second), Contains("dependency"));
  cluster.finish(first, 0);
  CHECK(cluster.job(second).state == active);
}

TEST_CASE_METHOD(Sweep, "single tasks can be cancelled, whether they run or wait") {
  const auto job = cluster.submit({.tasks = 1'000'000, .cpus = 2, .retries = 3});
  client.cancel(job, {{1, 2}, {4, 999'999}});
  if (GENERATE(false, true)) restart_manager();
  CHECK(cluster.task(job, 1).state == cancelled);
  CHECK(cluster.task(job, 2).state == cancelled);
  for (const auto task : {0, 3}) cluster.finish(job, task);
  CHECK(cluster.job(job).state == cancelled);
  CHECK(cluster.processes().size() == 3);
  CHECK_THROWS_WITH(client.cancel(job, {{1'000'000, 1'000'000}}), Contains("has no task"));
  require_empty_ledger(cluster);
}

TEST_CASE_METHOD(Sweep, "a held job starts nothing more, and what runs goes on") {
  const auto job = cluster.submit({.tasks = 2, .cpus = 4});
  client.hold(job);
  restart_manager();
  CHECK(states(job) == std::vector{active, pending});
  cluster.finish(job, 0);
  cluster.advance(1h);
  CHECK(chief_reason(cluster, job) ==
        "held: user has put it on hold; heddle release 1 lets it go on");
  client.release(job);
  CHECK(states(job) == std::vector{succeeded, active});

  const auto held = cluster.submit({.cpus = 0.5, .hold = true});
  cluster.finish(job, 1);
  CHECK(cluster.job(held).state == pending);
  CHECK_THROWS_WITH(client.hold(job), Contains("has ended"));
}

TEST_CASE_METHOD(Sweep, "a new priority moves a job in its queue") {
  const auto filler = cluster.submit({.cpus = 4});
  const auto first = cluster.submit({.cpus = 4});
  const auto second = cluster.submit({.cpus = 4});
  client.update(second, {.priority = 1});
  if (GENERATE(false, true)) restart_manager();
  cluster.finish(filler, 0);
  CHECK(cluster.job(second).state == active);
  CHECK(cluster.job(first).state == pending);
  CHECK_THROWS_WITH(client.update(first, {.priority = 2'000'000}), Contains("maximum_priority"));
}

TEST_CASE_METHOD(Sweep, "a task's port is shown while it runs, and outlasts the manager") {
  const auto job = cluster.submit({.tasks = 2, .port = true});
  const auto port = cluster.environment(job, 0).at("HEDDLE_PORT");
  CHECK(port != cluster.environment(job, 1).at("HEDDLE_PORT"));
  restart_manager();
  CHECK(cluster.task(job, 0).address == "n1:" + port);
  cluster.finish(job, 0);
  CHECK(cluster.task(job, 0).address.empty());
}

TEST_CASE("only its owner or an admin amends a job, and the owner cannot lift an admin's hold") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  auto ann = cluster.client("ann", {}, Role::user);
  auto bo = cluster.client("bo", {}, Role::user);
  auto admin = cluster.client("root");
  const auto job = ann.submit({.command = {"task"}, .tasks = 2});

  const auto is_refused = Contains("only its owner or an admin");
  CHECK_THROWS_WITH(bo.cancel(job, {{0, 0}}), is_refused);
  CHECK_THROWS_WITH(bo.retry(job), is_refused);
  CHECK_THROWS_WITH(bo.hold(job), is_refused);
  CHECK_THROWS_WITH(bo.release(job), is_refused);
  CHECK_THROWS_WITH(bo.update(job, {.priority = 1}), is_refused);

  ann.hold(job);
  admin.hold(job);
  CHECK_THROWS_WITH(ann.release(job), Contains("only an admin"));
  CHECK_THROWS_WITH(ann.hold(job), Contains("only an admin"));
  ann.cancel(job);
  ann.retry(job, {.cancelled = true});
  CHECK(cluster.job(job).held_by == "root");
  admin.release(job);
  CHECK(running(cluster, job) == 2);
}

TEST_CASE("a retry is judged as a new job is") {
  auto cluster = eager_cluster("[queues.lab]");
  cluster.add_node("n1", {});
  const auto job = cluster.submit({});
  cluster.finish(job, 0, 1);
  cluster.reload({.toml = "[queues.lab]\nstate = 'stopped'"});
  CHECK_THROWS_WITH(cluster.client().retry(job), Contains("is stopped"));
  CHECK(cluster.job(job).state == failed);
  require_empty_ledger(cluster);
}

}  // namespace
}  // namespace heddle::testing
