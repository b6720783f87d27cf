// Files of shards, and input that is past a limit, through the real program.

#include <csignal>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

TEST_CASE_METHOD(Cluster, "a table of racks and a file of shards may spell a node otherwise") {
  write("racks", "Slave1.Hadoop /r1\n");
  start_manager("--config racks");
  start_agent("other");
  start_agent("slave1.hadoop");
  CHECK(node("slave1.hadoop")["rack"] == "r1");
  write("shards.tsv", "x\tSlave1.Hadoop\n");
  CHECK(heddle("run --each shards.tsv", "echo {} $HEDDLE_NODE $HEDDLE_LOCALITY") ==
        Result{.out = "x slave1.hadoop node\n"});
}

TEST_CASE_METHOD(Cluster, "a file of shards that would run the wrong arguments makes no job") {
  write("grid", "0.001\t8\n0.001\t32\n");
  write("commas", "x,a1\n");
  write("job.toml", "command = 'true'\neach = 'commas'");
  CHECK_THAT(heddle("run --each grid -- true"), Complains(125, {"grid, line 1", "no host"}));
  start_manager();
  start_agent("a1");
  CHECK_THAT(heddle("run --each grid -- true"), Complains(125, {"grid, line 1", "no host"}));
  CHECK_THAT(heddle("submit job.toml"), Complains(1, {"commas, line 1", "only a tab"}));
  CHECK(json("jobs --all").empty());
}

TEST_CASE_METHOD(Cluster, "the largest file of shards is accepted, and outlasts the manager") {
  auto& manager = start_manager();
  start_agent("a1");
  std::string lines;
  for (std::uint32_t line = 0; line < limits::tasks_per_job; ++line)
    lines += fmt::format("/data/part-{:09}\ta1,a2,a3,a4\n", line);
  REQUIRE(lines.size() > limits::job_file_bytes - limits::mib);
  write("shards.tsv", lines);
  REQUIRE(heddle("submit --hold --each shards.tsv", "echo {} $HEDDLE_LOCALITY").out == "1\n");

  manager.stop(SIGKILL);
  start_manager();
  REQUIRE(heddle("cancel 1 --task 0-999998").code == 0);
  REQUIRE(node_becomes("a1", "ready"));
  heddle("release 1");
  heddle("wait 1");
  CHECK(heddle("logs 1 --task 999999").out == "/data/part-000999999 node\n");
}

TEST_CASE_METHOD(Sandbox, "input past a limit is refused for that cause") {
  CHECK_THAT(heddle("run --image " + std::string(limits::path_bytes + 1, 'a') + " -- true"),
             Complains(125, {"--image", "at most 4096 bytes"}));
  CHECK_THAT(heddle("run --cpus 1e13 -- true"), Complains(125, {"too large", "10^12"}));
  std::string kinds;
  for (int kind = 0; kind < 9; ++kind) kinds += fmt::format(" --resource k{}=1", kind);
  CHECK_THAT(heddle("run" + kinds + " -- true"), Complains(125, {"at most 12 kinds", "needs 13"}));
}

TEST_CASE_METHOD(Sandbox, "store import refuses an endless file at its first bytes") {
  CHECK_THAT(heddle("store import --state s /dev/zero"), Complains(1, {"was not made by"}));
  CHECK_THAT(shell("(echo Heddle store, version 1; echo sum; cat /dev/zero 2>&-) | "
                   "$HEDDLE store import --state s /dev/stdin"),
             Complains(1, {"damaged"}));
}

}  // namespace
}  // namespace heddle::testing
