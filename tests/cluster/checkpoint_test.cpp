// A checkpoint gets its signal once, and its whole grace period, whatever stands in front of it.

#include <catch2/catch.hpp>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

/// Notes each signal. Its save lasts until the test makes the file "finish".
constexpr const char* trainer = R"py(
import os, signal, sys, time
told = []
def note(number, frame):
    told.append(number)
    print(sys.argv[1], file=open("signals", "a"))
signal.signal(getattr(signal, "SIG" + os.environ["NOTICE"]), note)
if os.path.exists("saved." + sys.argv[1]):
    sys.exit(0)
print(os.getpid(), file=open("pid." + sys.argv[1], "w"))
while not told or not os.path.exists("finish"):
    time.sleep(0.01)
print("saving", flush=True)
open("saved." + sys.argv[1], "w")
)py";

struct Checkpoints : Cluster {
  Checkpoints() {
    write("train.py", trainer);
    write("heddle.toml", "kill_grace = '100ms'\n[queues.a]\npriority_preemption = true\n");
    start_manager("--config heddle.toml");
    start_agent("a1");
  }

  std::string train(const std::string& signal, const std::string& script) {
    return submit("--queue a --cpus 2 --grace 1h --signal " + signal + " --env NOTICE=" + signal,
                  script);
  }

  Process& preempt() { return start("run --queue a --priority 1 -- test -e saved.a"); }

  /// Lets more than kill_grace, and more than the pause of a handler, go by.
  void dawdle() { REQUIRE(shell("sleep 2").code == 0); }

  bool has_had(const std::string& signals) {
    return eventually([&] { return lines_of(read("signals")) == lines_of(signals); });
  }
};

TEST_CASE_METHOD(Checkpoints, "a program behind a script is signalled once, and has time to save") {
  const std::string signal = GENERATE("TERM", "USR1");
  const auto script = GENERATE_COPY(
      std::string{"python3 train.py a | cat; echo"},
      "trap exit " + signal + "; python3 train.py a & wait",
      "trap 'kill -" + signal + " $!' " + signal + "; python3 train.py a & wait; wait",
      "trap : " + signal + "; python3 train.py a; echo");
  CAPTURE(signal, script);
  const auto job = train(signal, script);
  const auto process = pid_in("pid.a");
  auto& urgent = preempt();
  REQUIRE(has_had("a\n"));
  dawdle();
  CHECK(is_alive(process));
  write("finish");
  CHECK(urgent.finish().code == 0);
  CHECK(read("signals") == "a\n");
  CHECK(reaches(job, "succeeded"));
  CHECK(task(job)["preemptions"] == 1);
}

TEST_CASE_METHOD(Checkpoints, "USR1 reaches every handler, and harms no process that has none") {
  train("USR1",
        "sleep 1000 & echo $! > loader; echo $$ > wrapper; "
        "python3 train.py b & python3 train.py a; kill $(cat loader)");
  pid_in("pid.a");
  pid_in("pid.b");
  auto& urgent = preempt();
  REQUIRE(has_had("a\nb\n"));
  CHECK(is_alive(pid_in("loader")));
  CHECK(is_alive(pid_in("wrapper")));
  write("finish");
  CHECK(urgent.finish().code == 0);
}

TEST_CASE_METHOD(Checkpoints, "after TERM a script does not go on to its next line") {
  train("TERM", "python3 train.py a; echo $HEDDLE_ATTEMPT >> published");
  pid_in("pid.a");
  write("finish");
  CHECK(preempt().finish().code == 0);
  CHECK(eventually([&] { return !read("published").empty(); }));
  CHECK(read("published") == "2\n");
}

TEST_CASE_METHOD(Checkpoints, "a shell's trap for TERM does not wait for the shell's command") {
  train("TERM", "trap 'touch saved.a; exit' TERM; sh -c 'echo $$ > pid; exec sleep 1000'");
  pid_in("pid");
  CHECK(preempt().finish().code == 0);
}

TEST_CASE_METHOD(Checkpoints, "a script's clean-up on EXIT comes after the checkpoint") {
  const std::string signal = GENERATE("TERM", "USR1");
  write("job.sh", "# Use --signal " + signal +
                      "\ntrap 'ls saved.a >> seen' EXIT\npython3 train.py a --on USR1 --on TERM  # "
                      "It won't trap them.\ntrue\n");
  train(signal, "bash job.sh");
  pid_in("pid.a");
  auto& urgent = preempt();
  REQUIRE(has_had("a\n"));
  dawdle();
  CHECK_FALSE(exists(path("seen")));
  write("finish");
  CHECK(urgent.finish().code == 0);
  CHECK(read("seen").starts_with("saved.a\n"));
}

TEST_CASE_METHOD(Checkpoints,
                 "a script with a trap for EXIT and one for the signal gets the signal") {
  write(
      "job.sh",
      "trap : EXIT\ntrap '\n touch saved.a; kill $!' SIGUSR1\nsleep 1000 & echo $$ > pid; wait\n");
  train("USR1", "bash job.sh");
  pid_in("pid");
  CHECK(preempt().finish().code == 0);
}

TEST_CASE_METHOD(Checkpoints, "TERM spares the command that a handling program waits for") {
  write("steps.py",
        "import os, signal, subprocess\n"
        "signal.signal(signal.SIGTERM, lambda *_: print('a', file=open('signals', 'a')))\n"
        "subprocess.run('echo $$ > pid; until [ -e finish ]; do sleep 0.01; done', shell=True, "
        "check=True)\n"
        "open('saved.a', 'w')\n");
  train("TERM", "python3 steps.py");
  pid_in("pid");
  auto& urgent = preempt();
  REQUIRE(has_had("a\n"));
  write("finish");
  CHECK(urgent.finish().code == 0);
}

TEST_CASE_METHOD(Checkpoints, "a trap for TERM can still print through its script's tee") {
  write("job.sh",
        "exec > >(tee log) 2>&1\ntrap 'sleep 0.2; echo saving; touch saved.a; exit 1' TERM\n"
        "sh -c 'sleep 0.2; echo $$ > pid; exec sleep 1000' & wait\n");
  train("TERM", "bash job.sh");
  pid_in("pid");
  CHECK(preempt().finish().code == 0);
}

TEST_CASE_METHOD(Checkpoints, "under a terminal too, a script does not go on after TERM") {
  write("finish");
  const auto result = heddle("run --queue a --pty --time 1h --grace 3598s --env NOTICE=TERM",
                             "python3 train.py a; touch published");
  CHECK(result.code == 124);
  CHECK(exists(path("saved.a")));
  CHECK_FALSE(exists(path("published")));
}

TEST_CASE_METHOD(Checkpoints, "cancel cuts short a checkpoint whose script has gone") {
  const auto job = train("USR1", "trap exit USR1; python3 train.py a & wait");
  pid_in("pid.a");
  preempt();
  REQUIRE(has_had("a\n"));
  CHECK(heddle("cancel " + job).code == 0);
  CHECK(reaches(job, "cancelled"));
}

TEST_CASE_METHOD(Checkpoints, "a task that saves at its time limit is resumed, and is no result") {
  write("finish");
  const std::string options = "--time 1h --grace 3599s --signal USR1 --env NOTICE=USR1 ";
  const auto first = submit("--queue a " + options, "python3 train.py a");
  const auto next = submit("--queue a --after " + first, "touch evaluated");
  CHECK(heddle("wait " + first).code == 124);
  CHECK(reaches(next, "cancelled"));

  const auto resumed = submit("--queue a --retries 1 " + options, "python3 train.py b");
  CHECK(heddle("wait " + resumed).code == 0);
  CHECK(task(resumed)["attempts"] == 2);
}

}  // namespace
}  // namespace heddle::testing
