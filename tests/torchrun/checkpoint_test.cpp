// The real torchrun, which must be on the PATH.

#include <cstdlib>

#include <catch2/catch.hpp>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

struct Torchrun : Cluster {
  /// Two nodes with two workers each.
  void save_and_resume(const std::string& signal) {
    patience = std::chrono::minutes{4};
    const char* const path = std::getenv("PATH");
    set_variable("PATH", path == nullptr ? "" : path);
    write("train.py", contents_of(source_folder() / "tests/torchrun/train.py"));
    write("heddle.toml", "[queues.a]\ncapacity = '0%'\n[queues.b]\ncapacity = '100%'\n");
    start_manager("--config heddle.toml");
    start_agent("a1", "--advertise 127.0.0.1");
    start_agent("b1", "--advertise 127.0.0.1");
    const auto job = submit("--queue a --gang -n 2 --cpus 2 --grace 90s --signal " + signal +
                                " --env NOTICE=" + signal + " --env SAVE_SECONDS=40" +
                                " --env PET_NPROC_PER_NODE=2 --env GLOO_SOCKET_IFNAME=lo",
                            "torchrun train.py; echo ended");
    Lines resumed{"ended", "ended"};
    for (const std::string rank : {"0", "1", "2", "3"}) {
      pid_in("training." + rank);
      resumed.insert("rank " + rank + " resumed after 1 signal");
    }

    CHECK(heddle("run --queue b", "ls checkpoint.*").code == 0);
    CHECK(heddle("wait " + job).code == 0);
    CHECK(task(job)["preemptions"] == 1);
    CHECK(lines_of(heddle("logs " + job).out) == resumed);
  }
};

// torchrun by itself would end their data loaders at once, and the workers after 30 s.
TEST_CASE_METHOD(Torchrun, "workers take 40 s over a checkpoint after TERM, and resume", "[ci]") {
  save_and_resume("TERM");
}

TEST_CASE_METHOD(Torchrun, "workers take 40 s over a checkpoint after USR1, and resume") {
  save_and_resume("USR1");
}

}  // namespace
}  // namespace heddle::testing
