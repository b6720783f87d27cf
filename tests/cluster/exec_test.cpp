// `exec`: a command inside a running task.

#include <csignal>

#include "tests/cluster/cluster.hpp"
#include "tests/cluster/terminal.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

struct Host : Cluster {
  Host() {
    start_manager();
    start_agent("a1", "--simulate gpu=2");
    submit("-n 2 --gpus 1 --memory 200M --env SEED=7",
           "cat /proc/self/cgroup > cgroup$HEDDLE_TASK; echo $$ > pid$HEDDLE_TASK; await done");
    pid_in("pid0");
    pid_in("pid1");
  }
};

TEST_CASE_METHOD(Host, "a command runs with its task's environment, folder and cgroup") {
  CHECK(heddle("exec 1 --task 1",
               "echo $SEED $HEDDLE_TASK $CUDA_VISIBLE_DEVICES; echo oh >&2; exit 3") ==
        Result{3, "7 1 1\n", "oh\n"});
  CHECK(heddle("exec 1", "cat /proc/self/cgroup").out == read("cgroup0"));
  CHECK(shell("seq 1000000 | $HEDDLE exec 1 -- cat | tail -n 1").out == "1000000\n");
  CHECK(shell("$HEDDLE exec 1 -- yes | head -n 1") == Result{.out = "y\n"});
  CHECK(heddle("logs 1") == Result{});
  CHECK(json("show 1")["state"] == "running");
}

TEST_CASE_METHOD(Host, "exec says what keeps a command from running") {
  CHECK_THAT(heddle("exec 1 -- no-such-program"), Complains(127, {"not found"}));
  CHECK_THAT(heddle("exec 1 --task 2 -- true"), Complains(125, {"no task 2"}));
  CHECK_THAT(heddle("exec " + submit("--gpus 1", "true") + " -- true"),
             Complains(125, {"pending"}));
  CHECK_THAT(heddle("exec 1"), Complains(125, {"no command"}));
}

TEST_CASE_METHOD(Host, "a command ends with a signal, with its client, and with its task") {
  const auto* const script = "echo $$ > guest; exec sleep 600";
  auto& client = start("exec 1", script);
  const auto guest = pid_in("guest");
  SECTION("signal") { CHECK(client.stop(SIGINT) == Result{.code = 130}); }
  SECTION("client") { client.stop(SIGKILL); }
  SECTION("task") {
    write("done");
    CHECK_THAT(client.finish(), Complains(143, {"the task has ended"}));
    CHECK(reaches("1", "succeeded"));
  }
  CHECK(eventually([&] { return !is_alive(guest); }));
}

TEST_CASE_METHOD(Host, "exec --pty gives a shell inside the task") {
  Terminal terminal;
  auto& client = terminal.start(*this, "exec 1 --pty -- env PS1=ready> bash --norc");
  REQUIRE(terminal.shows("ready>"));
  terminal.type("sh -c 'echo seed $SEED, $(stty size); exec sleep 600'\r");
  CHECK(terminal.shows("seed 7, 30 100"));
  terminal.type("\x03");
  CHECK(terminal.shows("ready>"));
  terminal.type("exit 4\r");
  CHECK(client.finish().code == 4);
  CHECK_FALSE(terminal.is_raw());
}

TEST_CASE_METHOD(Cluster, "only its owner or an admin gets into a task, and runs as its owner") {
  if (!is_root()) return;
  write("heddle.toml", "[queues.lab]\nadminister_acl = { users = ['lead'] }");
  start_manager("--config heddle.toml");
  start_agent("a1");
  const auto as_owner = grant("nobody", "--user nobody");
  REQUIRE(reaches(submit(as_owner + "--cwd /", "exec sleep 600"), "running"));

  for (const auto* user : {"bob", "lead"})
    CHECK_THAT(heddle("exec 1" + grant(user, std::string{"--user "} + user) + "-- id"),
               Complains(125, {"owner or an admin"}));
  CHECK(heddle("exec 1" + as_owner + "-- id -un").out == "nobody\n");
  CHECK(heddle("exec 1 --pty", "id -un; stat -Lc %U /dev/stdin").out == "nobody\r\nnobody\r\n");
}

}  // namespace
}  // namespace heddle::testing
