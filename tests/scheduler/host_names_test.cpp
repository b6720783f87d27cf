// Hosts that are spelt otherwise than their nodes.

#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

TEST_CASE("every option finds a host in another case, and with or without its domain") {
  const auto [node, written] =
      GENERATE(table<std::string, std::string>({{"slave1.hadoop", "Slave1.Hadoop"},
                                                {"slave1.hadoop", "SLAVE1"},
                                                {"Slave1", "slave1.a.org"}}));
  auto cluster = eager_cluster(std::string{"[racks]\nr1 = ['"} + written + "']");
  cluster.add_node("other", {.cpus = 16});
  const bool joins_later = GENERATE(false, true);
  if (!joins_later) cluster.add_node(node, {});
  const auto preferring = cluster.submit({.prefer = {written}, .hold = true});
  const auto sharded = cluster.submit({.each = {{"x", {"other"}}, {"y", {written}}}, .hold = true});
  auto bound = JobSpec{.require = {written}};
  bound.wait_for_nodes = joins_later;
  const auto requiring = cluster.submit(bound);
  const auto avoiding = cluster.submit({.tasks = 30, .avoid = {written}, .hold = true});
  if (GENERATE(false, true)) {
    cluster.restart_manager();
    cluster.advance(3s);
  }
  if (joins_later) cluster.add_node(node, {});

  for (const auto job : {preferring, sharded, avoiding}) cluster.client().release(job);
  cluster.advance(1min);
  CHECK(node_named(cluster, node).rack == "r1");
  CHECK(cluster.task(preferring, 0).node == node);
  CHECK(cluster.task(preferring, 0).locality == Locality::node);
  CHECK(cluster.task(sharded, 1).node == node);
  CHECK(cluster.task(sharded, 1).locality == Locality::node);
  CHECK(cluster.task(requiring, 0).node == node);
  CHECK(node_named(cluster, node).tasks == 3);
  CHECK(cluster.broken_invariants().empty());
}

TEST_CASE("an ambiguous host is refused with the nodes that it could be") {
  auto cluster = eager_cluster();
  for (const std::string node : {"n1.a.org", "n1.b.org", "n2"}) cluster.add_node(node, {});
  const auto both = Contains("'n1' could be 'n1.a.org' or 'n1.b.org'");
  CHECK_THROWS_WITH(cluster.submit({.prefer = {"n1"}}), both);
  CHECK_THROWS_WITH(cluster.submit({.require = {"n1"}}), both);
  CHECK_THROWS_WITH(cluster.submit({.avoid = {"n1"}}), both);
  CHECK_THROWS_WITH(cluster.submit({.each = {{"x", {"n1"}}}}), both);
  CHECK_THROWS_WITH(cluster.client().drain("n1"), both);
  CHECK_THROWS_WITH(cluster.submit({.each = {{"x", {"n2.a.org"}}, {"y", {"n2.b.org"}}}}),
                    Contains("'n2' could be 'n2.a.org' or 'n2.b.org'"));
  CHECK_THROWS_WITH(cluster.submit({.require = {"n1.c.org"}}), Contains("no such node"));
}

TEST_CASE("a host that becomes ambiguous is not guessed at, and why names the choice") {
  auto cluster = eager_cluster();
  cluster.add_node("n1.a.org", {.cpus = 1});
  cluster.add_node("n2", {.cpus = 1});
  const auto requiring = cluster.submit({.tasks = 2, .require = {"n1"}});
  const auto avoiding = cluster.submit({.tasks = 2, .avoid = {"n1"}});
  cluster.add_node("n1.b.org", {});
  if (GENERATE(false, true)) cluster.restart_manager();
  cluster.advance(1min);
  CHECK(node_named(cluster, "n1.b.org").tasks == 0);
  CHECK(running(cluster, avoiding) == 1);
  CHECK_THAT(chief_reason(cluster, requiring), Contains("could be 'n1.a.org' or 'n1.b.org'"));

  cluster.crash("n1.b.org");
  cluster.advance(1min);
  cluster.client().forget("N1.B");
  cluster.finish(requiring, 0);
  cluster.advance(2s);
  CHECK(cluster.task(requiring, 1).node == "n1.a.org");
  CHECK(cluster.broken_invariants().empty());
}

TEST_CASE("a line of the racks that could mean two nodes gives neither a rack, and nodes says so") {
  const std::string racks =
      "[racks]\nr1 = ['n1', 'n2.a.org', 'n3.a.org', 'n3.b.org']\nr2 = ['n2.b.org']";
  auto cluster = eager_cluster(racks);
  cluster.add_node("n1.a.org", {});
  REQUIRE(node_named(cluster, "n1.a.org").rack == "r1");
  for (const std::string node : {"n1.b.org", "n2", "n3", "n3.c.org"}) cluster.add_node(node, {});

  for (const std::string node : {"n1.a.org", "n1.b.org", "n2", "n3.c.org"})
    CHECK(node_named(cluster, node).rack == "default-rack");
  CHECK(node_named(cluster, "n3").rack == "r1");
  CHECK_THAT(node_named(cluster, "n1.a.org").reason, Contains("could be 'n1.a.org' or 'n1.b.org'"));
  CHECK_THAT(node_named(cluster, "n2").reason, Contains("could be 'n2.a.org' or 'n2.b.org'"));
  CHECK(cluster.reload({.toml = racks}).size() == 3);

  CHECK(cluster.reload({.toml = "[racks]\nr1 = ['N1.a.org']"}).empty());
  CHECK(node_named(cluster, "n1.a.org").rack == "r1");
  CHECK(node_named(cluster, "n1.a.org").reason.empty());
}

TEST_CASE("drain and resume take any spelling of a node") {
  auto cluster = eager_cluster();
  cluster.add_node("n1.a.org", {});
  cluster.client().drain("N1");
  CHECK(node_named(cluster, "n1.a.org").state == NodeState::draining);
  cluster.client().resume("n1.A.org.");
  CHECK(node_named(cluster, "n1.a.org").state == NodeState::ready);
}

}  // namespace
}  // namespace heddle::testing
