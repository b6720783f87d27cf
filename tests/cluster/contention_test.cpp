// Preemption, warnings and gangs, with real processes.

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

const std::string one_share = "--memory 1G ";

TEST_CASE_METHOD(Cluster, "a borrower of the whole cluster gives back a guarantee, and finishes") {
  write("heddle.toml", "[preemption]\ngrace = '1s'\n[queues.a]\n[queues.b]\n");
  start_manager("--config heddle.toml");
  start_agent("a1");
  start_agent("b1");
  const auto borrower =
      submit(one_share + "--queue a -n 4", "trap '' TERM; echo $$ > pid$HEDDLE_TASK; await go");
  for (const auto* name : {"pid0", "pid1", "pid2", "pid3"}) pid_in(name);

  // Each waits for the other, so they must have both places at once.
  CHECK(heddle("run " + one_share + "--queue b -n 2", "touch in$HEDDLE_TASK; await in0; await in1")
            .code == 0);
  write("go");
  CHECK(heddle("wait " + borrower).code == 0);
  int preemptions = 0;
  for (int index = 0; index < 4; ++index)
    preemptions += task(borrower, index)["preemptions"].get<int>();
  CHECK(preemptions == 2);
  CHECK_THAT(heddle("show " + borrower).out,
             Contains("preempted by job 2 of") && Contains("root.b was below its guarantee"));
}

TEST_CASE_METHOD(Cluster, "a preempted task saves its work, and run carries on with the next") {
  write("heddle.toml", "[queues.a]\npriority_preemption = true\n");
  start_manager("--config heddle.toml");
  start_agent("a1");
  auto& run = start("run --queue a --cpus 2 --signal USR1 --grace 1h",
                    "test -e saved && { echo resumed; exit; }; trap 'touch saved; exit 0' USR1; "
                    "echo $$ > pid; await never 2> /dev/null");
  pid_in("pid");
  CHECK(heddle("run --queue a --priority 1 -- test -e saved").code == 0);

  const auto result = run.finish();
  CHECK(result.code == 0);
  CHECK(result.out == "resumed\n");
  CHECK_THAT(result.err, Contains("preempted on a1 by job 2") && Contains("queued again"));
}

TEST_CASE_METHOD(Sandbox, "a task is warned before its time limit") {
  const std::string code = GENERATE("0", "3");
  const auto result = heddle("run --time 1h --grace 3599s --signal sigusr2",
                             "trap 'echo saved; exit " + code + "' USR2; await never");
  CHECK(result.code == 124);
  CHECK(result.out == "saved\n");
}

TEST_CASE_METHOD(Sandbox, "a signal that would be no warning is refused") {
  CHECK_THAT(heddle("run --signal KILL -- true"), Complains(125, {"cannot catch KILL"}));
  CHECK_THAT(heddle("run --signal USR3 -- true"), Complains(125, {"USR3", "not a signal"}));
}

TEST_CASE_METHOD(Cluster, "a gang's members know where to meet, and are retried whole") {
  start_manager();
  start_agent("a1");
  start_agent("b1");
  const auto result = heddle(
      "run --gang -n 2 --cpus 2 --retries 1",
      "echo $HEDDLE_HOSTS $PET_NNODES $PET_MASTER_ADDR:$PET_MASTER_PORT > "
      "$HEDDLE_ATTEMPT.$PET_NODE_RANK; "
      "case $HEDDLE_ATTEMPT.$HEDDLE_TASK in 1.0) await 1.1; exit 5;; 1.1) await never;; esac");
  CHECK(result.code == 0);
  CHECK_THAT(result.err, Contains("exit code 5") && Contains("task 0 of its gang failed"));
  CHECK(read("2.0") == read("2.1"));
  CHECK_THAT(read("2.0"), Catch::Matches("([^ ,]+),[^ ,]+ 2 \\1:[1-9][0-9]+\n"));
  CHECK_THAT(heddle("submit --gang -n 3 --cpus 2 -- true"), Complains(1, {"gang", "hold only 2"}));
}

}  // namespace
}  // namespace heddle::testing
