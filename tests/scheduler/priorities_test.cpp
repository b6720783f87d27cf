#include "tests/scheduler/story.hpp"

// Anyone may lower a job's priority. Raising it takes an admin, or a queue that allows it.
namespace heddle::testing {
namespace {

JobSpec at_priority(int priority) { return {.priority = priority, .command = {"work"}}; }

TEST_CASE("priorities: an ordinary user does not go ahead by asking") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 1});
  const auto first = cluster.submit({});
  const auto second = cluster.submit({});
  const auto pushy = cluster.client("ann", {}, Role::user).submit(at_priority(1'000'000));
  const auto urgent = cluster.client("root").submit(at_priority(1));
  cluster.finish(first, 0);
  REQUIRE(running(cluster, urgent) == 1);
  cluster.finish(urgent, 0);
  CHECK(running(cluster, second) == 1);
  CHECK(running(cluster, pushy) == 0);
}

TEST_CASE("priorities: the queue says how high a user may go, when submitting and when updating") {
  const auto [toml, most] = GENERATE(table<std::string, int>(
      {{"[queues.a]", 0},
       {"[queues.a]\ndefault_priority = 7", 7},
       {"[queues.a]\npriority_preemption = true", 100},
       {"[queues.a]\npriority_preemption = true\nmaximum_user_priority = 10", 10},
       {"[queues.root]\nmaximum_user_priority = 20\n[queues.a]\n[queues.'a.b']", 20},
       {"[queues.a]\ndefault_priority = 7\nmaximum_user_priority = 2", 7},
       {"rules = 'yarn'\nmaximum_priority = 100", 100}}));
  auto cluster = eager_cluster(toml);
  auto ann = cluster.client("ann", {}, Role::user);
  auto spec = at_priority(100);
  if (toml.ends_with("'a.b']")) spec.queue = "b";
  const auto job = ann.submit(spec);
  CHECK(ann.summary(job).priority == most);
  ann.update(job, {.priority = -3});
  CHECK(ann.summary(job).priority == -3);
  ann.update(job, {.priority = 100});
  CHECK(ann.summary(job).priority == most);
}

TEST_CASE("priorities: what an admin gave survives a restart and a retry, and does not grow") {
  auto cluster = eager_cluster();
  cluster.add_node("n1", {.cpus = 1});
  auto ann = cluster.client("ann", {}, Role::user);
  const auto job = ann.submit(at_priority(1000));
  cluster.client("root").update(job, {.priority = 50});
  ann.update(job, {.priority = 60});
  CHECK(ann.summary(job).priority == 50);
  ann.update(job, {.priority = 40});

  cluster.restart_manager();
  cluster.advance(10s);
  cluster.finish(job, 0, 1);
  ann.update(job, {.priority = 1000});
  const auto blocker = cluster.submit({});
  const auto above = cluster.submit(at_priority(41));
  const auto below = cluster.submit(at_priority(39));
  ann.retry(job, {});
  CHECK(ann.summary(job).priority == 40);

  cluster.finish(blocker, 0);
  REQUIRE(running(cluster, above) == 1);
  cluster.finish(above, 0);
  CHECK(running(cluster, job) == 1);
  CHECK(running(cluster, below) == 0);
}

}  // namespace
}  // namespace heddle::testing
