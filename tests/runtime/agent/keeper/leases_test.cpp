#include <algorithm>
#include <csignal>

#include <catch2/catch.hpp>

#include "tests/runtime/agent/keeper/node.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Prints its pid when it is ready, and again on each TERM.
constexpr auto deaf_to_term = "trap 'echo $$' TERM; echo $$; while :; do sleep 0.01; done";

struct FencedNode : Node {
  FencedNode() { open(); }

  Launch fenced(const std::string& text, std::chrono::milliseconds lease = 1s) {
    auto launch = script(text);
    launch.lease = lease;
    return launch;
  }

  void renew() {
    renewed = Clock::now();
    launcher().renew_leases(renewed);
  }

  /// As an agent does that is in touch with its manager.
  void renew_until(const std::function<bool()>& holds) {
    run_until([&] {
      if (Clock::now() > renewed + 10ms) renew();
      return holds();
    });
  }

  keeper::Process begin(const Launch& launch) {
    renew();
    start(launch);
    renew_until([&] { return !out(launch.key).empty(); });
    return await_pids(launch.key, 1).front();
  }

  bool ran_out(const AttemptKey& key) {
    const auto outcome = await(key);
    return outcome.state == State::lost && outcome.message == lease_ran_out;
  }

  Clock::time_point renewed;
};

TEST_CASE_METHOD(FencedNode, "a fenced task runs while its lease is renewed, and no longer") {
  const auto unfenced = await_pids(start(script("echo $$; exec sleep 1000")), 1).front();
  const auto launch = fenced("trap 'exit 0' TERM; echo $$; while :; do sleep 0.01; done");
  const auto task = begin(launch);
  renew_until([&, later = Clock::now() + launch.lease] { return Clock::now() > later; });
  CHECK(is_alive(task));

  CHECK(ran_out(launch.key));
  CHECK(Clock::now() >= renewed + fence_of(launch).term);
  CHECK(is_alive(unfenced));
}

TEST_CASE_METHOD(FencedNode, "a fenced task that ignores TERM is gone before its lease is over") {
  const auto launch = fenced(deaf_to_term, 4s);
  const auto task = begin(launch);
  CHECK(ran_out(launch.key));
  CHECK(Clock::now() >= renewed + fence_of(launch).kill);
  CHECK(Clock::now() < renewed + launch.lease);
  CHECK(out(launch.key) == std::to_string(task.pid) + '\n' + std::to_string(task.pid) + '\n');
}

TEST_CASE_METHOD(FencedNode, "a renewal after TERM comes too late") {
  const auto launch = fenced(deaf_to_term, 2s);
  begin(launch);
  run_until([&] { return std::ranges::count(out(launch.key), '\n') == 2; });
  renew_until([&] { return outcomes.contains(launch.key); });
  CHECK(ran_out(launch.key));
}

TEST_CASE_METHOD(FencedNode, "a fence cuts short the grace period of a task that is stopped") {
  const auto launch = fenced(deaf_to_term);
  begin(launch);
  launcher().stop(launch.key);
  CHECK(await(launch.key).state == State::cancelled);
  CHECK(Clock::now() >= renewed + fence_of(launch).kill);
}

TEST_CASE_METHOD(FencedNode, "a fenced task that ends in time keeps its result") {
  renew();
  CHECK(run(fenced("exit 3", 1h)).exit_code == 3);
  CHECK(run(fenced("true", std::chrono::milliseconds::max())).state == State::succeeded);

  // What it leaves behind is still the fence's to kill.
  const auto launch = fenced("trap '' TERM; sleep 1000 & echo $!");
  begin(launch);
  CHECK(await(launch.key).state == State::succeeded);
}

TEST_CASE_METHOD(FencedNode, "a fence holds without the agent, and without the keeper's help") {
  const auto launch = fenced(deaf_to_term);
  const auto task = begin(launch);
  const auto await_its_end = [&] { run_until([&] { return !is_alive(task); }); };
  SECTION("the agent is gone") {
    close();
    await_its_end();
    const auto held = open().held.at(0);
    if (held.outcome) outcomes[launch.key] = *held.outcome;
  }
  SECTION("the keeper is suspended") {
    ::kill(keeper().pid, SIGSTOP);
    await_its_end();
    ::kill(keeper().pid, SIGCONT);
  }
  CHECK(ran_out(launch.key));
}

TEST_CASE_METHOD(FencedNode, "a fenced task that is started too late never runs") {
  if (GENERATE(true, false)) launcher().renew_leases(Clock::now() - 55min);
  const auto key = start(fenced("touch ran", 1h));
  renew();
  CHECK(ran_out(key));
  CHECK_FALSE(fs::exists(folder().path() / "ran"));
}

TEST_CASE_METHOD(FencedNode, "a renewal is not undone by an older one, even of another agent") {
  renew();
  launcher().renew_leases(renewed - 2h);
  CHECK(run(fenced("true", 1h)).state == State::succeeded);

  open();  // The keeper stays, since it holds that outcome.
  launcher().renew_leases(renewed - 2h);
  CHECK(run(fenced("true", 1h)).state == State::succeeded);
}

TEST_CASE_METHOD(FencedNode, "a new keeper is told of the latest renewal before any start") {
  renew();
  const auto first = start(script("echo $$; exec sleep 1000"));
  await_pids(first, 1);
  ::kill(keeper().pid, SIGKILL);
  REQUIRE(await(first).state == State::lost);
  CHECK(run(fenced("true", 1h)).state == State::succeeded);
}

}  // namespace
}  // namespace heddle::testing
