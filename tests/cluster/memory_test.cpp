// A task that stays within its memory is never the one that is killed.

#include <catch2/catch.hpp>
#include <unistd.h>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

struct SmallNode : Cluster {
  SmallNode() {
    write("take.py",
          "import os, sys, time\n"
          "held = b'x' * (int(sys.argv[1]) << 20)\n"
          "print(os.getpid(), file=open('took', 'w'))\n"
          "while sys.argv[2:] and not os.path.exists(sys.argv[2]): time.sleep(0.01)\n");
    write("heddle.toml",
          "[queues.default]\nmemory_per_gpu = '100M'\n[queues.cpu]\nmemory_per_cpu = '50M'\n");
    start_manager("--config heddle.toml");
    start_agent("a1", "--memory 256M --simulate gpu=1");
  }

  /// If not, the test should return.
  bool enforces_memory() {
    const bool enforces = Contains("memory").match(node("a1")["enforces"].dump());
    if (!enforces) WARN("SKIPPED: the agent cannot make memory cgroups");
    return enforces;
  }
};

TEST_CASE_METHOD(SmallNode, "a task with no --memory is killed for its node's, and no other") {
  if (!enforces_memory()) return;
  const auto modest = submit("--memory 200M", "python3 take.py 170 go");
  pid_in("took");

  const auto greedy = submit("", GENERATE("python3 take.py 700", "python3 take.py 700; true"));
  CHECK(heddle("wait " + greedy).code == 137);
  CHECK(task(greedy)["state"] == "out_of_memory");
  CHECK_THAT(task(greedy)["message"], Contains("tasks with no --memory are killed first"));
  write("go");
  CHECK(heddle("wait " + modest).code == 0);
}

TEST_CASE_METHOD(SmallNode, "what an ended task leaves in shared memory counts against no other") {
  if (!enforces_memory()) return;
  const std::string file = "/dev/shm/heddle-test-" + std::to_string(::getpid());
  const auto modest = submit("--memory 200M", "echo $$ > pid; await go; python3 take.py 170");
  pid_in("pid");
  heddle("run", "head -c 200M /dev/zero > " + file);
  write("go");
  const auto result = heddle("wait " + modest);
  std::filesystem::remove(file);
  CHECK(result == Result{});
}

TEST_CASE_METHOD(SmallNode, "the memory that a queue's default books is a limit too") {
  if (!enforces_memory()) return;
  const std::string options = GENERATE("--gpus 1", "--queue cpu --cpus 2");
  CHECK_THAT(heddle("run " + options + " -- python3 take.py 150"),
             Complains(137, {"limit of 100 MiB"}));
  CHECK(heddle("run " + options + " -- python3 take.py 60").code == 0);
}

TEST_CASE_METHOD(SmallNode,
                 "the kernel prefers tasks with no limit, and those with one to the keeper") {
  const auto score = [&](const std::string& options, const std::string& whose) {
    return std::stoi(heddle("run " + options, "cat /proc/" + whose + "/oom_score_adj").out);
  };
  CHECK(score("", "self") == 1000);
  CHECK(score("--memory 100M", "self") < 1000);
  CHECK(score("", "$PPID") <= score("--memory 100M", "self"));
}

}  // namespace
}  // namespace heddle::testing
