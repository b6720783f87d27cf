// `run` with input, with a terminal and with a port.

#include <csignal>

#include "tests/cluster/cluster.hpp"
#include "tests/cluster/terminal.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

constexpr const char* interactive_shell = "--env PS1=ready> -- bash --norc";

struct Lab : Cluster {
  Process* manager = &start_manager();
  Process* agent = &start_agent("a1", "--simulate gpu=1");
  Terminal terminal;

  Process& open_shell() {
    auto& client = terminal.start(*this, std::string{"run --gpus 1 --pty "} + interactive_shell);
    REQUIRE(terminal.shows("ready>"));
    return client;
  }
};

TEST_CASE_METHOD(Lab, "run --pty gives a terminal on the GPU, with resizing and Ctrl-C") {
  auto& client = open_shell();
  CHECK(terminal.is_raw());
  terminal.type("echo on $CUDA_VISIBLE_DEVICES, $(stty size)\r");
  CHECK(terminal.shows("on 0, 30 100"));

  terminal.type(
      "sh -c 'trap \"stty size\" WINCH; echo wait$((1+1)); while :; do sleep 0.05; done'\r");
  REQUIRE(terminal.shows("wait2"));
  terminal.resize(50, 132);
  CHECK(terminal.shows("50 132"));
  terminal.type("\x03");
  CHECK(terminal.shows("ready>"));

  terminal.type("yes flood\r");
  REQUIRE(terminal.shows("flood\r\nflood"));
  terminal.type("\x03");
  CHECK(terminal.shows("ready>"));

  terminal.type("echo last$((1+1)); exit 7\r");
  CHECK(terminal.shows("last2"));
  CHECK(client.finish().code == 7);
  CHECK_FALSE(terminal.is_raw());
  CHECK(heddle("logs 1") == Result{});
}

TEST_CASE_METHOD(Lab, "a client that disappears frees its GPU") {
  auto& client = open_shell();
  const auto next = submit("--gpus 1", "true");
  client.stop(SIGKILL);
  CHECK(reaches(next, "succeeded"));
  CHECK_THAT(json("show 1")["message"].get<std::string>(), Contains("has gone"));
}

TEST_CASE_METHOD(Lab, "a shell outlasts its manager and its agent") {
  auto& client = open_shell();
  terminal.type("kept=$((6*7)); echo set$kept\r");
  REQUIRE(terminal.shows("set42"));
  manager->stop(SIGKILL);
  agent->stop(SIGKILL);
  start_manager();
  start_agent("a1", "--simulate gpu=1");
  terminal.type("echo still$kept; exit\r");
  CHECK(terminal.shows("still42"));
  CHECK(client.finish().code == 0);
}

TEST_CASE_METHOD(Lab, "Ctrl-C works locally while keys cannot reach the task") {
  auto& client = open_shell();
  (GENERATE(false, true) ? manager : agent)->stop(SIGKILL);
  REQUIRE(eventually([&] { return !terminal.is_raw(); }));
  CHECK(eventually([&] {
    terminal.type("\x03");
    return !client.is_running();
  }));
}

TEST_CASE_METHOD(Lab, "a terminal's output is whole, however quickly its command ends") {
  CHECK(heddle("run --pty", "test -t 0 && echo quick") == Result{.out = "quick\r\n"});
  CHECK(heddle("run --pty", "head -c 3000000 /dev/zero").out.size() == 3'000'000);
  // The reader comes back only once the node has stopped waiting for it.
  CHECK(shell("$HEDDLE run --pty -- seq 15000 | { until $HEDDLE wait 3 2>/dev/null; do :; done; wc "
              "-l; }")
            .out == "15000\n");
  CHECK_THAT(shell("echo 'echo piped$((1+1))' | $HEDDLE run --pty -- bash --norc").out,
             Contains("piped2"));
  CHECK_THAT(heddle("run --pty -n 2 -- true"), Complains(125, {"one task"}));
}

TEST_CASE_METHOD(Lab, "run passes stdin to a single task, byte for byte") {
  const auto sums = shell(
      "head -c 20000000 /dev/urandom > noise; cksum < noise; cat noise | $HEDDLE run -- cat | "
      "cksum");
  CHECK(sums.out.substr(0, sums.out.size() / 2) == sums.out.substr(sums.out.size() / 2));
  CHECK_THAT(sums.out, Contains(" 20000000\n"));
  CHECK(shell("yes | $HEDDLE run -- head -n 2") == Result{.out = "y\ny\n"});
  CHECK(shell("echo unread | $HEDDLE run -n 2 -- cat") == Result{});
}

TEST_CASE_METHOD(Lab, "every attempt gets all of the input") {
  const std::string command =
      R"($HEDDLE run --retries 1 -- sh -c 'wc -c; [ $HEDDLE_ATTEMPT = 2 ]')";
  CHECK(shell("head -c 500000 /dev/zero | " + command).out == "500000\n500000\n");
  CHECK(shell("truncate -s 70M large; " + command + " < large").out == "73400320\n73400320\n");

  const auto too_much = shell("cat large | " + command);
  CHECK(too_much.out == "73400320\n");
  CHECK(too_much.code == 125);
  CHECK_THAT(too_much.err, Contains("give it a file"));
}

TEST_CASE_METHOD(Sandbox, "an embedded cluster has input and terminals too") {
  CHECK(shell("echo hello | $HEDDLE run -- tr a-z A-Z") == Result{.out = "HELLO\n"});
  Terminal terminal;
  auto& client = terminal.start(*this, "run", "read line; echo got $line");
  terminal.type("typed\r");
  CHECK(terminal.shows("got typed"));
  CHECK(client.finish().code == 0);
}

TEST_CASE_METHOD(Cluster, "show has the address of a task's port") {
  start_manager();
  start_agent("a1", "--advertise 127.0.0.1");
  const auto job = submit("--port", "echo $HEDDLE_PORT > port; await never");
  const auto address = "127.0.0.1:" + std::to_string(pid_in("port"));
  CHECK(eventually([&] { return task(job)["address"] == address; }));
  CHECK_THAT(heddle("show " + job).out, Contains(address));
}

}  // namespace
}  // namespace heddle::testing
