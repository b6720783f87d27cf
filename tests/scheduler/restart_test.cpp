// Managers that crash, and disks that are slow or full.

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

struct OneNode {
  OneNode() { cluster.add_node("n1", {.cpus = 2, .gpus = 1}); }

  void restart_and_rejoin() {
    cluster.restart_manager();
    cluster.advance(3s);
  }

  TestCluster cluster = eager_cluster();
};

TEST_CASE_METHOD(OneNode, "an outage of the manager, however long, disturbs no task") {
  const auto job = cluster.submit({.gpus = 1});
  const auto waiter = cluster.submit({.gpus = 1});
  cluster.crash_manager();
  cluster.advance(3h);
  cluster.restart_manager();
  CHECK(node_named(cluster, "n1").reason == "not heard from since the manager started");
  CHECK(node_named(cluster, "n1").used.at("gpu") == 1);

  cluster.advance(10min);
  REQUIRE(cluster.processes().size() == 1);
  cluster.finish(job, 0, 3);
  CHECK(cluster.job(job).exit_code == 3);
  cluster.finish(waiter, 0);
  require_empty_ledger(cluster);
}

TEST_CASE_METHOD(OneNode, "a job goes on with the retries and the first failure that it had") {
  const auto job = cluster.submit({.tasks = 4, .retries = 1});
  cluster.finish(job, 0, 5);
  cluster.finish(job, 0, 6);
  cluster.finish(job, 1, 7);
  restart_and_rejoin();
  REQUIRE(cluster.task(job, 1).attempts == 2);

  cluster.finish(job, 1, 8);
  cluster.finish(job, 2);
  cluster.finish(job, 3);
  CHECK(cluster.job(job).exit_code == 6);
  CHECK(cluster.job(job).counts.failed == 2);
  CHECK(cluster.processes().size() == 6);
}

TEST_CASE_METHOD(OneNode, "a cancellation that has not reached its node outlasts the manager") {
  const auto job = cluster.submit({.tasks = 5});
  cluster.partition("n1");
  cluster.cancel(job);
  cluster.advance(1min);
  cluster.restart_manager();
  cluster.heal("n1");
  cluster.advance(3s);
  CHECK(cluster.job(job).state == State::cancelled);
  CHECK(cluster.processes().size() == 2);
}

TEST_CASE_METHOD(OneNode, "a new manager counts a node's timeout afresh") {
  const auto job = cluster.submit({});
  cluster.add_node("n2", {});
  cluster.crash("n1");
  cluster.advance(4min);
  cluster.restart_manager();
  cluster.advance(4min);
  REQUIRE(cluster.task(job, 0).node == "n1");
  cluster.advance(2min);
  CHECK(cluster.task(job, 0).node == "n2");
}

TEST_CASE_METHOD(OneNode, "ids, keys, dependencies and drains outlast the manager") {
  const auto first = cluster.submit({.key = "nightly"});
  const auto second = cluster.submit({.after = {first}});
  cluster.client().drain("n1", "new fan");
  restart_and_rejoin();
  CHECK(cluster.submit({.key = "nightly"}) == first);
  CHECK(cluster.client("ann").submit({.command = {"task"}, .key = "nightly"}) == second + 1);
  CHECK_THAT(chief_reason(cluster, second), Contains("dependency"));
  CHECK(node_named(cluster, "n1").reason == "new fan");

  cluster.client().resume("n1");
  cluster.finish(first, 0);
  CHECK(running(cluster, second) == 1);
}

TEST_CASE_METHOD(OneNode,
                 "a submission is answered only once it is on disk, and is repeated if lost") {
  cluster.slow_disk(2s);
  // Before the write is safe, and after that but before the answer.
  cluster.after(GENERATE(500ms, 1500ms), [&] { cluster.restart_manager(); });
  const auto job = cluster.submit({});
  cluster.restart_manager();
  CHECK(cluster.client().jobs().size() == 1);
  cluster.advance(10s);
  CHECK(running(cluster, job) == 1);
}

TEST_CASE_METHOD(OneNode, "a node keeps an outcome until the manager's disk has it") {
  const auto job = cluster.submit({});
  cluster.fail_disk();
  cluster.finish(job, 0, 3);
  cluster.advance(1min);
  cluster.crash_manager();
  cluster.fail_disk(false);
  restart_and_rejoin();
  CHECK(cluster.job(job).exit_code == 3);
  CHECK(cluster.processes().size() == 1);
}

TEST_CASE_METHOD(OneNode, "a full disk refuses new work, explains the wait, and harms nothing") {
  const auto job = cluster.submit({.tasks = 3, .key = "early"});
  cluster.fail_disk();
  for (int again = 0; again < 2; ++again) {
    CHECK_THROWS_WITH(cluster.submit({.key = "late"}),
                      Contains("not accepted") && Contains("disk is full"));
  }
  CHECK_THROWS_WITH(cluster.client().create_token("ann"), Contains("no token is made"));
  CHECK(cluster.submit({.key = "early"}) == job);
  cluster.finish(job, 0);
  cluster.advance(1h);
  CHECK_THAT(chief_reason(cluster, job), Contains("store: No task starts"));
  REQUIRE(cluster.processes().size() == 2);

  cluster.fail_disk(false);
  cluster.advance(1s);
  CHECK(cluster.processes().size() == 3);
  restart_and_rejoin();
  CHECK(cluster.client().jobs(true).size() == 1);
  CHECK(cluster.job(cluster.submit({.key = "late"})).state == State::pending);
}

TEST_CASE_METHOD(OneNode, "cancel stops tasks even when the disk is full") {
  const auto job = cluster.submit({});
  cluster.fail_disk();
  CHECK_THROWS_WITH(cluster.cancel(job), Contains("a restart would undo it"));
  CHECK(cluster.processes().front().ended);

  cluster.crash_manager();
  cluster.fail_disk(false);
  restart_and_rejoin();
  CHECK(cluster.task(job, 0).attempts == 2);
}

TEST_CASE("a manager does not start without the queue of an unfinished job") {
  const std::string queues = "[queues.ml]\ncapacity = '100%'\n";
  auto cluster = eager_cluster(queues);
  cluster.add_node("n1", {});
  const auto job = cluster.submit({.queue = "ml"});
  CHECK_THROWS_WITH(cluster.restart_manager({}), Contains("job 1") && Contains("root.ml is gone"));

  // What would refuse it today does not end it.
  cluster.restart_manager(
      {.config = {.toml = queues + "state = 'stopped'\nsubmit_acl = {users = ['ann']}"}});
  cluster.advance(3s);
  cluster.finish(job, 0);
  CHECK(cluster.job(job).state == State::succeeded);
}

TEST_CASE_METHOD(OneNode, "a follower gets each byte once across restarts of both daemons") {
  const auto job = cluster.submit({});
  for (int second = 1; second <= 9; ++second) {
    cluster.after(second * 10s, [&, second] {
      cluster.write(job, 0, std::to_string(second));
      if (second % 2 == 0) cluster.restart_manager();
      if (second % 3 == 0) cluster.restart("n1");
    });
  }
  cluster.after(95s, [&] {
    cluster.write(job, 0, "!");
    cluster.finish(job, 0);
    cluster.crash_agent("n1");
  });
  cluster.after(200s, [&] { cluster.restart("n1"); });

  std::string seen;
  cluster.client().watch(job, {.on_output = [&](const auto&, auto, auto bytes) { seen += bytes; }});
  CHECK(seen == "123456789!");
}

TEST_CASE_METHOD(OneNode, "a submission that gets no answer names the key to repeat it with") {
  cluster.crash_manager();
  CHECK_THROWS_WITH(cluster.submit({.key = "k1"}), Contains("1m") && Contains("--key k1"));
  restart_and_rejoin();
  CHECK(cluster.client().jobs().empty());
  CHECK(running(cluster, cluster.submit({.key = "k1"})) == 1);
}

TEST_CASE("a new agent whose greeting is too slow tries again") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {});
  cluster.crash_agent("n1");
  cluster.delay("n1", 11s);
  cluster.restart("n1");
  cluster.advance(30s);
  cluster.delay("n1", 0s);
  cluster.advance(30s);
  CHECK(node_named(cluster, "n1").state == NodeState::ready);
}

}  // namespace
}  // namespace heddle::testing
