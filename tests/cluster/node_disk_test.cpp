// Output cannot fill a node's disk, and none is lost in silence.

#include <catch2/catch.hpp>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

/// 94 MB, in lines that each say where they belong.
const std::string flood = "seq 11700000";

PrivateMount mount_small_disk(const std::filesystem::path& folder) {
  create_directory(folder);
  return PrivateMount::small_disk(folder, "size=32m");
}

struct SmallDisk : Cluster {
  /// If false, the test should return.
  bool start_cluster() {
    if (!disk) return false;
    start_manager();
    start_agent("a1");
    return true;
  }

  /// The lines before the gap count up from 1, and those after it up to the last.
  void check_ends_of_flood(const std::string& job) {
    const auto logs = heddle("logs " + job);
    CHECK(logs.code == 1);
    const auto gap = logs.out.find("\n[heddle: ");
    REQUIRE(gap != std::string::npos);
    const auto tail = logs.out.substr(logs.out.find("was short]\n") + 11);
    const auto all = shell(flood).out;
    CHECK((gap >= 4096 && all.starts_with(logs.out.substr(0, gap))));
    CHECK((tail.size() >= 4096 && all.ends_with(tail)));
    CHECK(std::stoull(logs.out.substr(gap + 10)) == all.size() - gap - tail.size());
  }

  PrivateMount disk = mount_small_disk(path("a1"));
};

TEST_CASE_METHOD(SmallDisk, "the job that has written the most gives way, and keeps both ends") {
  if (!start_cluster()) return;
  const auto earlier = submit("", "seq 300000");
  REQUIRE(heddle("wait " + earlier).code == 0);
  const bool has_ended = GENERATE(false, true);
  const auto noisy = submit("", flood + "; touch written; await go");
  REQUIRE(eventually([&] { return exists(path("written")); }));
  if (has_ended) write("go");

  const auto later = submit("", "seq 1500000");
  CHECK(heddle("wait " + later).code == 0);
  CHECK(heddle("run", "echo result; true") == Result{0, "result\n"});
  CHECK(bool{heddle("logs " + earlier) == shell("seq 300000")});
  CHECK(bool{heddle("logs " + later) == shell("seq 1500000")});
  CHECK(node("a1")["state"] == "ready");

  write("go");
  CHECK(heddle("wait " + noisy).code == 0);
  CHECK_THAT(task(noisy)["message"], Contains("only the beginning and the end"));
  check_ends_of_flood(noisy);
}

TEST_CASE_METHOD(SmallDisk, "a sweep of many small outputs gives way as one large output does") {
  if (!start_cluster()) return;
  const auto earlier = submit("", "seq 300000");
  REQUIRE(heddle("wait " + earlier).code == 0);
  const auto sweep = submit("-n 600", "seq 20000");
  CHECK(heddle("wait " + sweep).code == 0);
  CHECK(bool{heddle("logs " + earlier) == shell("seq 300000")});
  CHECK_THAT(heddle("logs --task 0 " + sweep).out, StartsWith("1\n2\n") && EndsWith("\n20000\n"));
}

TEST_CASE_METHOD(SmallDisk, "an attached run gets every byte, however long it stops reading") {
  if (!start_cluster()) return;
  const auto [options, script, bytes] = GENERATE(table<std::string, std::string, std::string>(
      {{"", flood, "94188897\n"}, {"-n 500", "seq 20000", "54447000\n"}}));
  const auto earlier = submit("", "seq 100000");
  REQUIRE(heddle("wait " + earlier).code == 0);
  auto& run = start_shell("$HEDDLE run --cpus 0.5 --max cpus=1 " + options + " -- " + script +
                          " | { until [ -e go ]; do sleep 0.01; done; wc -c; }");
  REQUIRE(eventually([&] { return space(path("a1")).available < 17 << 20; }));
  CHECK(heddle("run", "echo neighbour") == Result{0, "neighbour\n"});
  const auto later = submit("", "seq 100000");
  for (const auto& job : {earlier, later})
    CHECK(bool{heddle("logs -f " + job) == shell("seq 100000")});
  CHECK(space(path("a1")).available > 4 << 20);
  write("go");
  CHECK(run.finish() == Result{0, bytes});
}

TEST_CASE_METHOD(SmallDisk, "a task that waits for its reader can still print as it saves") {
  if (!start_cluster()) return;
  write("noisy.py",
        "import os, signal\n"
        "def save(*_):\n"
        "    os.write(1, b'saving'); open('saved', 'w'); os._exit(0)\n"
        "signal.signal(signal.SIGUSR1, save)\n"
        "while True: os.write(1, b'x' * 65536)\n");
  auto& run = start_shell(
      "$HEDDLE run --time 1h --grace 3597s --signal USR1 -- python3 noisy.py | "
      "{ until [ -e go ]; do sleep 0.01; done; tail -c 6; }");
  CHECK(eventually([&] { return exists(path("saved")); }));
  write("go");
  CHECK(run.finish().out == "saving");
}

TEST_CASE_METHOD(SmallDisk, "a file of --output gets every byte that the node cannot keep") {
  if (!start_cluster()) return;
  const auto job = submit("--output all.txt", flood);
  CHECK(heddle("wait " + job).code == 0);
  CHECK(shell(flood + " | cmp - all.txt").code == 0);
}

TEST_CASE_METHOD(SmallDisk,
                 "a node whose disk others fill takes no work, and admits what it lost") {
  if (!start_cluster()) return;
  const auto running = submit("", "echo $$ > pid; await go; echo result");
  pid_in("pid");
  REQUIRE_THAT(shell("cat /dev/zero > a1/ballast").err, Contains("No space"));
  REQUIRE(node_becomes("a1", "draining"));
  CHECK_THAT(node("a1")["reason"], Contains("is full"));
  const auto waiting = submit("", "echo later");
  CHECK_THAT(heddle("why " + waiting).out, Contains("is full"));

  write("go");
  CHECK_THAT(heddle("wait " + running),
             Complains(125, {"7 bytes of its output could not be stored"}));
  remove(path("a1/ballast"));
  CHECK(heddle("wait " + waiting).code == 0);
  CHECK(heddle("logs " + waiting).out == "later\n");
}

TEST_CASE_METHOD(Cluster, "output leaves a disk some of its inodes") {
  create_directory(path("a1"));
  const auto disk = PrivateMount::small_disk(path("a1"), "size=32m,nr_inodes=200");
  if (!disk) return;
  start_manager();
  start_agent("a1");
  const auto job = submit("-n 500", "echo hello");
  CHECK(heddle("wait " + job) == Result{});
  CHECK(heddle("logs --task 499 " + job).out == "hello\n");
}

}  // namespace
}  // namespace heddle::testing
