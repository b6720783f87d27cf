// --output.

#include <csignal>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

struct LoggingLab : Cluster {
  Process* manager = &start_manager();
  Process* agent = &start_agent("a1");
};

TEST_CASE_METHOD(LoggingLab, "output goes to a file for each task, as well as to the log") {
  const auto result =
      heddle("run -n 2 --output logs/{job}-{task}.out", "echo err >&2; echo out $HEDDLE_TASK");
  CHECK(lines_of(result.out) == Lines{"err", "err", "out 0", "out 1"});
  CHECK(read("logs/1-1.out") == "err\nout 1\n");
  CHECK(task("1")["output_files"] == Json::array({path("logs/1-0.out")}));

  heddle("run --retries 1 --name a/b --output {name}.{stream}",
         "echo $HEDDLE_ATTEMPT; seq 100000 >&2; exit 1");
  CHECK(read("a_b.out") == "1\n2\n");
  CHECK(lines_of(read("a_b.err")).size() == 200'000);
  heddle("run --name .. --output logs/{name}/x -- echo within");
  CHECK(read("logs/__/x") == "within\n");
}

TEST_CASE_METHOD(LoggingLab, "logs reads the file once the node has gone") {
  heddle("run --output {job}.out", "echo kept");
  agent->stop(SIGKILL);
  REQUIRE(eventually([&] { return heddle("forget a1").code == 0; }));
  const auto logs = heddle("logs 1");
  CHECK(logs.out == "kept\n");
  CHECK_THAT(logs.err, Contains("node a1 is not connected, so this is all of"));

  std::filesystem::remove(path("1.out"));
  CHECK_THAT(heddle("logs 1"), Complains(1, {"missing", "1.out"}));
}

TEST_CASE_METHOD(LoggingLab, "logs -f says that it waits for a lost node") {
  heddle("run --output {job}.out", "echo kept");
  agent->stop(SIGKILL);
  REQUIRE(node_becomes("a1", "lost"));
  auto& follower = start("logs -f 1");
  REQUIRE(follower.says("nothing is heard from a1"));
  REQUIRE(heddle("forget a1").code == 0);
  CHECK(follower.finish().out == "kept\n");
}

TEST_CASE_METHOD(LoggingLab, "a file that cannot be written is named") {
  write("plain");
  CHECK_THAT(heddle("run --output plain/x -- true"), Complains(125, {"cannot write", "plain/x"}));
  CHECK_THAT(heddle("submit --output {jobs}.out -- true"), Complains(1, {"{jobs}", "{job}"}));
  CHECK_THAT(heddle("submit --output slurm-%j.out -- true"), Complains(1, {"%j", "{job}"}));
  const auto full = heddle("run --output /dev/full -- echo hello");
  CHECK(full.out == "hello\n");
  CHECK(full.code == 125);
  CHECK_THAT(full.err, Contains("not all of its output was written to /dev/full"));
}

TEST_CASE_METHOD(LoggingLab, "output is written with the user's rights") {
  if (!is_root()) return;
  const TempFolder open;
  std::filesystem::permissions(open.path(), std::filesystem::perms::all);
  const auto run = "run" + grant("nobody", "--user nobody") + "--cwd " + open.path().string();
  REQUIRE(heddle(run + " --output logs/x -- id -un").code == 0);
  CHECK(shell("stat -c %U " + open.path().string() + "/logs/x").out == "nobody\n");

  write("private", "secret");
  std::filesystem::create_symlink(path("private"), open.path() / "link");
  CHECK_THAT(heddle(run + " --output link -- id"), Complains(125, {"Permission denied"}));
  CHECK(read("private") == "secret");
}

}  // namespace
}  // namespace heddle::testing
