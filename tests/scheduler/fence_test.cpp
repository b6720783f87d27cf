#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

/// A fenced task that ignores TERM and an ordinary one, both on n1, under a timeout of 5 minutes.
struct Fenced {
  Fenced() {
    cluster.add_node("n1", {});
    fenced = cluster.submit({.fence = true}, Script{.ignores_sigterm = true});
    ordinary = cluster.submit({});
    cluster.add_node("n2", {});
  }

  bool fenced_runs_on_n1() const { return !cluster.processes().at(0).ended; }
  bool ordinary_runs_on_n1() const { return !cluster.processes().at(1).ended; }

  TestCluster cluster = eager_cluster();
  JobId fenced = 0;
  JobId ordinary = 0;
};

TEST_CASE_METHOD(Fenced, "a fenced task is gone before it runs elsewhere, even with no agent") {
  cluster.advance(1h);
  if (GENERATE(true, false)) {
    cluster.partition("n1");
  } else {
    cluster.crash_agent("n1");
  }
  cluster.advance(4min);
  REQUIRE(fenced_runs_on_n1());
  cluster.advance(50s);
  CHECK_FALSE(fenced_runs_on_n1());
  CHECK(cluster.task(fenced, 0).node == "n1");

  cluster.advance(20s);
  CHECK(cluster.task(fenced, 0).node == "n2");
  CHECK(ordinary_runs_on_n1());
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE_METHOD(Fenced, "a fenced task outlasts a short outage, and runs again after a long one") {
  cluster.crash_manager();
  cluster.advance(4min);
  cluster.restart_manager();
  cluster.advance(1h);
  REQUIRE(fenced_runs_on_n1());

  cluster.crash_manager();
  cluster.advance(6min);
  cluster.restart_manager();
  cluster.advance(3s);
  CHECK(ordinary_runs_on_n1());
  CHECK(cluster.task(fenced, 0).attempts == 2);
  cluster.finish(fenced, 0);
  CHECK(cluster.job(fenced).state == State::succeeded);
}

TEST_CASE_METHOD(Fenced, "a node is not forgotten while its fenced task may run") {
  cluster.partition("n1");
  cluster.advance(1min);
  CHECK_THROWS_WITH(cluster.client().forget("n1"), Contains("--fence for another 4m"));
  cluster.advance(4min);
  cluster.client().forget("n1");
  CHECK(cluster.task(fenced, 0).node == "n2");
}

TEST_CASE_METHOD(Fenced, "a manager with a shorter timeout honours the lease of the one before") {
  cluster.partition("n1");
  cluster.restart_manager({.offers_follow_events = true, .node_timeout = 10s});
  cluster.advance(4min);
  CHECK(cluster.task(fenced, 0).node == "n1");
  cluster.advance(2min);
  CHECK(cluster.task(fenced, 0).node == "n2");
  CHECK(cluster.broken_invariants() == Strings{});
}

TEST_CASE("a launch under a stale lease is not repeated under the same one") {
  TestCluster cluster{{.offers_follow_events = true, .node_timeout = 5s}};
  cluster.add_node("n1", {});
  cluster.crash_agent("n1");
  const auto job = cluster.submit({.fence = true});
  cluster.delay("n1", 4500ms);
  cluster.restart("n1");
  cluster.advance(4s);
  cluster.delay("n1", 1ms);
  cluster.advance(10s);
  CHECK(cluster.task(job, 0).state == State::running);
  CHECK(cluster.task(job, 0).attempts == 2);
}

}  // namespace
}  // namespace heddle::testing
