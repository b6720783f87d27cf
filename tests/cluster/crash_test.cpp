// Once `submit` has answered, the job runs once and its result is kept, whatever is killed.

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include <fmt/core.h>

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

/// A manager and two agents, which are killed at random while jobs arrive.
class Storm : public Cluster {
 public:
  struct Submission {
    std::string name;
    int exit_code = 0;
    Process* client = nullptr;
  };

  Storm() : daemons_{&start_manager(), &start_agent("a1"), &start_agent("a2")} {}

  void submit_in_background() {
    const auto name = fmt::format("job-{}", submissions_.size());
    const int code = up_to(3) == 0 ? 7 : 0;
    auto& client =
        start("submit --cpus 0.25 --name " + name,
              fmt::format("echo {0} >> ran; echo {0}; sleep 0.0{1}; echo end >&2; exit {2}", name,
                          up_to(9), code));
    submissions_.push_back({name, code, &client});
  }

  /// Half of the pauses are short, so that kills land inside a submission or a launch.
  void pause() {
    std::this_thread::sleep_for(std::chrono::microseconds{up_to(up_to(1) == 0 ? 20'000 : 120'000)});
  }

  /// Nobody waits for an agent to join, so the next kill may find it starting.
  void kill_and_restart_some() {
    const auto victims = 1 + up_to(6);  // A bit for each daemon.
    const auto is_victim = [victims](std::size_t at) { return ((victims >> at) & 1) != 0; };
    for (std::size_t at = 0; at < daemons_.size(); ++at) {
      if (is_victim(at)) daemons_.at(at)->signal(SIGKILL);
    }
    for (std::size_t at = 0; at < daemons_.size(); ++at) {
      if (!is_victim(at)) continue;
      const auto end = daemons_.at(at)->finish();
      CAPTURE(end);
      REQUIRE(end.code == -SIGKILL);  // It had not given up by itself.
      daemons_.at(at) = at == 0 ? &start_manager() : &launch_agent(fmt::format("a{}", at));
    }
  }

  const std::vector<Submission>& submissions() const { return submissions_; }

 private:
  int up_to(int most) { return std::uniform_int_distribution{0, most}(random_); }

  std::mt19937 random_{Catch::rngSeed()};  // --rng-seed chooses other moments.
  std::array<Process*, 3> daemons_;
  std::vector<Submission> submissions_;
};

TEST_CASE_METHOD(Storm, "fifty kills lose no job and no line, and double none") {
  CAPTURE(Catch::rngSeed());
  auto& run = start("run --cpus 0.25", R"(
    until [ -e calm ]; do line=$((line + 1)); echo $line; sleep 0.01; done
    echo $line > lines)");
  REQUIRE(run.prints("1\n"));
  auto& follower = start("logs -f 1");
  REQUIRE(follower.prints("1\n"));

  for (int kills = 0; kills < 50; ++kills) {
    for (int each = 0; each < 4; ++each) {
      submit_in_background();
      // However slow the machine, each manager accepts something.
      if (each == 0) submissions().back().client->finish();
      pause();
    }
    kill_and_restart_some();
  }
  write("calm");

  CHECK(run.finish().code == 0);
  CHECK(follower.finish().code == 0);
  const auto every_line = shell("seq $(cat lines)").out;
  CHECK(run.out() == every_line);
  CHECK(follower.out() == every_line);

  for (const auto& submission : submissions()) submission.client->finish();
  std::multimap<std::string, std::string> jobs_by_name;
  for (const auto& job : json("jobs --all")) jobs_by_name.emplace(job["name"], job["job"].dump());

  Lines accepted;
  for (const auto& [name, exit_code, client] : submissions()) {
    const auto answer = client->finish();
    CAPTURE(name, answer);
    if (answer.code != 0) {
      CHECK_THAT(answer, Complains(3, {"cannot reach"}));  // It began while the manager was down.
      CHECK_FALSE(jobs_by_name.contains(name));
      continue;
    }
    accepted.insert(name);
    REQUIRE(jobs_by_name.count(name) == 1);
    const auto job = jobs_by_name.find(name)->second;
    CHECK(answer.out == job + '\n');
    CHECK(heddle("wait " + job).code == exit_code);
    CHECK(heddle("logs " + job) == Result{0, name + '\n', "end\n"});
  }
  CHECK(accepted.size() >= 50);
  CHECK(lines_of(read("ran")) == accepted);
}

/// One node with two GPUs, as a manager and an agent or as `heddle up`.
class OneNode : public Cluster {
 public:
  /// `victim` is "manager", "agent", "both" or "up".
  void start_for(const std::string& victim) {
    victim_ = victim;
    if (victim_ != "up" && !manager_) manager_ = &start_manager();
    if (node_) return;
    if (victim_ == "up") {
      node_ = &start("up --name g1 --cpus 4 --simulate gpu=2");
      REQUIRE(node_->says("listening on"));
    } else {
      node_ = &start_agent("g1", "--cpus 4 --simulate gpu=2");
    }
  }

  void kill_and_restart() {
    if (manager_ && victim_ != "agent") std::exchange(manager_, nullptr)->stop(SIGKILL);
    if (victim_ != "manager") std::exchange(node_, nullptr)->stop(SIGKILL);
    start_for(victim_);
  }

 private:
  std::string victim_;
  Process* manager_ = nullptr;
  Process* node_ = nullptr;
};

TEST_CASE_METHOD(OneNode, "five acknowledged jobs outlast a kill that follows at once") {
  const std::string victim = GENERATE("manager", "agent", "both", "up");
  CAPTURE(victim);
  start_for(victim);
  for (int each = 0; each < 5; ++each) submit("", "echo $HEDDLE_JOB >> ran; await go");
  kill_and_restart();

  CHECK(json("jobs").size() == 5);
  write("go");
  CHECK(heddle("wait 1 2 3 4 5") == Result{});
  CHECK(lines_of(read("ran")) == Lines{"1", "2", "3", "4", "5"});
}

TEST_CASE_METHOD(OneNode, "after a kill a task keeps its GPU, and cancel and --time reach it") {
  const std::string victim = GENERATE("manager", "agent", "both", "up");
  CAPTURE(victim);
  start_for(victim);
  const auto holder = submit("--gpus 1", "echo $CUDA_VISIBLE_DEVICES; echo $$ > pid; await never");
  const auto process = pid_in("pid");
  const auto devices = task(holder)["devices"];
  const auto timed = submit("--time 2s", "echo $$ > timed; await never");
  const auto timed_process = pid_in("timed");
  kill_and_restart();

  const auto other = heddle("run --gpus 1 -- printenv CUDA_VISIBLE_DEVICES");
  CHECK(Lines{other.out, heddle("logs " + holder).out} == Lines{"0\n", "1\n"});
  CHECK(task(holder)["devices"] == devices);
  const auto wants_both = submit("--gpus 2", "! kill -0 $(cat pid)");

  CHECK(heddle("wait " + timed).code == 124);
  CHECK_FALSE(is_alive(timed_process));
  CHECK(task(timed)["attempts"] == 1);
  CHECK(task(wants_both)["state"] == "pending");

  CHECK(is_alive(process));
  CHECK(heddle("cancel " + holder) == Result{});
  CHECK(heddle("wait " + holder).code == 143);
  CHECK(heddle("wait " + wants_both).code == 0);
}

}  // namespace
}  // namespace heddle::testing
