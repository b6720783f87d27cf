// With accounts that every Debian has.

#include <array>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "runtime/agent/keeper/system.hpp"
#include "tests/runtime/agent/keeper/node.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;
using Catch::Contains;

/// Its folder is open to all, so that only the keeper's own care keeps users out of its state.
struct SharedNode : Node {
  SharedNode() { ::chmod(folder().path().c_str(), 0755); }

  static Launch as(const std::string& user, Launch launch) {
    launch.user = user;
    return launch;
  }

  std::string says(const std::string& user, const std::string& text) {
    const auto launch = as(user, script(text));
    CHECK(run(launch).message.empty());
    return out(launch.key);
  }
};

/// Someone whom a group lists as a member, if this machine has any.
std::string user_with_more_groups() {
  std::string user = "daemon";
  ::setgrent();
  while (const auto* entry = ::getgrent()) {
    if (entry->gr_mem[0] != nullptr) user = entry->gr_mem[0];
  }
  ::endgrent();
  return user;
}

TEST_CASE_METHOD(SharedNode, "a task has its user's ids and groups, and none of the agent's") {
  if (!is_root()) return;
  std::array<gid_t, 256> own{};
  const int count = ::getgroups(own.size(), own.data());
  const gid_t agents_group = 4242;
  REQUIRE(::setgroups(1, &agents_group) == 0);
  open(true);
  ::setgroups(count, own.data());

  CHECK(says("nobody", "grep -E '^(Uid|Gid|Groups)' /proc/$$/status | xargs") ==
        "Uid: 65534 65534 65534 65534 Gid: 65534 65534 65534 65534 Groups: 65534\n");
  CHECK_THAT(says("nobody", "grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/$$/status"),
             Catch::Matches("(Cap...:\t0+\n){4}"));
  CHECK(says("daemon", "ls /proc/$$/fd") == "0\n1\n2\n");
  CHECK_THAT(says("daemon", "exec grep '^Sig[BI]' /proc/self/status"),
             Catch::Matches("SigBlk:\t0+\nSigIgn:\t0+\n"));
  const auto member = user_with_more_groups();
  CHECK(says(member, "id -G") == says("", "id -G " + member));
}

TEST_CASE_METHOD(SharedNode, "a task does not hold the keys of the agent's session") {
  if (!is_root()) return;
  if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 ||
      ::syscall(SYS_add_key, "user", "heddle-test", "x", 1, KEY_SPEC_SESSION_KEYRING) < 0) {
    WARN("SKIPPED: there are no keyrings here");
    return;
  }
  CHECK_THAT(says("root", "cat /proc/keys"), Contains("heddle-test"));
  CHECK_THAT(says("nobody", "cat /proc/keys"), !Contains("heddle-test"));
}

TEST_CASE_METHOD(SharedNode, "the keeper's own user goes by no name, its name or its number") {
  const auto own = says("", "id -u");
  CHECK(own == std::to_string(::geteuid()) + '\n');
  CHECK(says("root", "id -u") == own);
  CHECK(says(std::to_string(::geteuid()), "id -u") == own);
}

TEST_CASE_METHOD(SharedNode, "a keeper without root runs every task as itself") {
  if (::geteuid() == 0) {
    fs::create_directory(state());
    REQUIRE(::chown(state().c_str(), 65534, 65534) == 0);
    fs::copy(program, folder().path() / "keeper");  // The build folder may be closed to others.
    program = folder().write("unprivileged",
                             "#!/bin/sh\nexec setpriv --reuid 65534 --regid 65534 --clear-groups " +
                                 (folder().path() / "keeper").string() + R"( "$@")");
    ::chmod(program.c_str(), 0755);
  }
  const auto own = says("", "id -u");
  CHECK(own != "0\n");
  for (const auto* user : {"root", "daemon", "no-such-user"}) CHECK(says(user, "id -u") == own);
}

TEST_CASE_METHOD(SharedNode, "the task of a user that the node does not know fails by name") {
  if (!is_root()) return;
  const auto user = GENERATE("no-such-user"s, "65534"s, "00"s, "root\0x"s);
  const auto outcome = run(as(user, script("touch ran")));
  CHECK(outcome.state == State::failed);
  CHECK(outcome.exit_code == 125);
  CHECK_THAT(outcome.message, Contains("the node has no user '" + user.substr(0, 4)));
  CHECK_FALSE(fs::exists(folder().path() / "ran"));
}

TEST_CASE_METHOD(SharedNode, "a task's folder and program are opened as its user") {
  if (!is_root()) return;
  for (const std::string name : {"closed", "open"}) {
    ::chmod(folder().write(name + "/tool", "#!/bin/sh\necho " + name + '\n').c_str(), 0755);
  }
  ::chmod((folder().path() / "closed").c_str(), 0700);

  auto inside = as("nobody", command({"true"}));
  inside.cwd += "/closed";
  const auto kept_out = run(inside);
  CHECK(kept_out.exit_code == 125);
  CHECK_THAT(kept_out.message, Contains(inside.cwd) && Contains("Permission denied"));

  const auto named = run(as("nobody", command({"closed/tool"})));
  CHECK(named.exit_code == 126);
  CHECK_THAT(named.message, Contains("'closed/tool' is in a folder that the task's user may not"));
  CHECK(run(as("nobody", command({"no-such-tool"}))).exit_code == 127);

  auto searched = as("nobody", command({"tool"}));
  searched.env["PATH"] = "closed:open";
  run(searched);
  CHECK(out(searched.key) == "open\n");
}

TEST_CASE_METHOD(SharedNode, "another user's task can open its output by name") {
  if (!is_root()) return;
  const auto launch = as("nobody", script("echo a > /dev/stdout; echo b > /dev/stderr; echo c"));
  CHECK(run(launch).state == State::succeeded);
  const auto output = launcher().read_output(launch.key, {});
  CHECK(output.out == "a\nc\n");
  CHECK(output.err == "b\n");
}

TEST_CASE_METHOD(SharedNode, "a task has no right to its keeper, its cgroup or others' output") {
  if (!is_root()) return;
  const auto other = await_pids(start(as("daemon", script("echo $$; exec sleep 1000"))), 1).front();
  const auto rights = fmt::format(R"sh(
    for pid in $PPID {0} {1}; do
      kill -0 $pid && echo signal
      head -c 1 /proc/$pid/environ > /dev/null && echo trace
    done
    test -w state/keeper.sock && echo socket
    test -r state/logs/3-7/0.1.out && echo log
    test -r /proc/{1}/fd/1 && echo stream
    find /sys/fs/cgroup -maxdepth 3 -name cgroup.procs -user root -writable -printf 'cgroup\n' -quit
    true)sh",
                                  keeper().pid, other.pid);
  CHECK(says("nobody", rights).empty());
  CHECK_THAT(says("root", rights), Contains("signal\ntrace\n") && Contains("socket\nlog\n"));
}

TEST_CASE_METHOD(SharedNode, "another user's task is held to its memory limit") {
  if (!is_root() || !enforces("memory")) return;
  auto greedy = as("nobody", script("dd if=/dev/zero of=/dev/null bs=256M count=1"));
  greedy.memory_limit_mb = 32;
  CHECK(run(greedy).state == State::out_of_memory);
}

TEST_CASE_METHOD(SharedNode, "a name service that hangs holds up no other task, and no stop") {
  const auto silence = folder().path() / "silence";
  REQUIRE(::mkfifo(silence.c_str(), 0644) == 0);
  const auto hanging = PrivateMount::stand_in(silence, "/etc/passwd");
  if (!hanging) return;

  const auto stuck = start(as("nobody", command({"true"})));
  auto limited = as("nobody", command({"true"}));
  limited.time_limit = 50ms;
  CHECK(run(limited).state == State::timed_out);
  CHECK(run(as("root", command({"true"}))).state == State::succeeded);
  launcher().stop(stuck);
  CHECK(await(stuck).state == State::cancelled);
}

}  // namespace
}  // namespace heddle::testing
