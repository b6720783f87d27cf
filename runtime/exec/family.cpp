#include "runtime/exec/family.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>

#include <fmt/core.h>
#include <sys/wait.h>

#include "protocol/amounts.hpp"
#include "runtime/exec/processes.hpp"

namespace heddle::keeper {
namespace {

using namespace std::chrono_literals;

constexpr auto kill_period = 100ms;  // A process may move to a new group just as its own is killed.
constexpr auto memory_period = 200ms;  // v1 kills one process at the limit, and spares the rest.
constexpr auto first_measure = 250ms;
constexpr auto longest_between_measures = 5s;
constexpr auto longest_between_reports = 55s;

Outcome out_of_memory(const Launch& launch) {
  return {State::out_of_memory, exit_code::out_of_memory,
          fmt::format("it passed its memory limit of {}; ask for more with --memory",
                      format_megabytes(static_cast<double>(launch.memory_limit_mb)))};
}

std::vector<Process> members() { return with_descendants(children_of(::getpid())); }

void warn_members(int signal) {
  std::set<pid_t> signalled;
  signal_groups(members(), signal, signalled);
}

}  // namespace

Outcome outcome_of(int status) {
  if (WIFEXITED(status)) {
    return {WEXITSTATUS(status) == 0 ? State::succeeded : State::failed, WEXITSTATUS(status)};
  }
  const int signal = WTERMSIG(status);
  return {State::failed, exit_code::signal_base + signal,
          fmt::format("it was ended by signal {} ({})", signal, ::strsignal(signal))};
}

Outcome failure_to_start(const BadCommand& fault, const Launch& launch, const TaskCgroup& cgroup) {
  if (cgroup.reached_memory_limit()) return out_of_memory(launch);
  return {State::failed, fault.exit_code(), fault.what()};
}

Family::Family(Leader leader, const Launch& launch, const TaskCgroup& cgroup, const Leases& leases)
    : leader_{std::move(leader)},
      launch_{launch},
      cgroup_{cgroup},
      leases_{leases},
      next_measure_{started_ + (launch.port != 0 ? 0ms : first_measure)} {
  retime();
}

void Family::retime() {
  if (outcome_) return;
  deadline_ = launch_.time_limit > 0ms ? after(launch_.time_limit, started_) : never;
  warning_due_ = launch_.warning != 0 ? after(launch_.warn_after, started_) : never;
  if (warning_due_ > Clock::now()) {
    warned_ = false;
    forewarning_.of_time_limit(std::nullopt);
  }
  if (warned_) warning_due_ = never;
}

Clock::time_point Family::next_look() const {
  return std::min({deadline_, warning_due_, next_measure_,
                   fenced_ ? never : leases_.deadlines_of(launch_).term,
                   cgroup_.limits_memory() ? after(memory_period) : never});
}

Outcome Family::outcome() const {
  auto outcome = outcome_.value();
  outcome.consumption = gauge_.reading();
  return outcome;
}

std::optional<Vitals> Family::take_vitals() {
  const auto now = Clock::now();
  if (now < next_measure_) return std::nullopt;
  gauge_.look_at(members());
  const auto age = now - started_;
  next_measure_ =
      now + std::clamp<Clock::duration>(age / 2, first_measure, longest_between_measures);
  if (now < next_report_) return std::nullopt;
  next_report_ = now + std::min<Clock::duration>(age, longest_between_reports);
  return Vitals{launch_.key, launch_.port, gauge_.reading()};
}

bool Family::reap(const std::function<void(pid_t, int)>& on_exit) {
  bool bereaved = false;
  int status = 0;
  rusage usage{};
  pid_t pid = 0;
  while ((pid = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
    bereaved = true;
    gauge_.add_ended(usage);
    on_exit(pid, status);
    if (pid == leader_.pid) on_leader_exit(status);
  }
  if (pid < 0) return false;
  if (bereaved && leader_.pid == 0) terminate();
  return true;
}

void Family::on_leader_exit(int status) {
  leader_.pid = 0;
  mind_memory();
  if (outcome_) return;
  const auto exit = outcome_of(status);
  const auto complaint = leader_.complaint();
  decide(complaint.empty() ? forewarning_.judge(exit, Clock::now())
                           : failure_to_start({exit.exit_code, complaint}, launch_, cgroup_));
}

void Family::mind_memory() {
  if (outcome_ || !cgroup_.was_killed_for_memory()) return;
  kill(out_of_memory(launch_));
}

void Family::keep_time() {
  mind_lease();
  mind_warning();
  if (Clock::now() < deadline_) return;
  if (outcome_) {
    kill();
  } else {
    end({State::timed_out, exit_code::timed_out,
         fmt::format("it reached its time limit of {}", format_duration(launch_.time_limit))});
  }
}

void Family::mind_lease() {
  const auto fence = leases_.deadlines_of(launch_);
  if (fenced_ || Clock::now() < fence.term) return;
  fenced_ = true;
  end({.message = lease_ran_out});
  deadline_ = std::min(deadline_, fence.kill);
}

void Family::mind_warning() {
  if (Clock::now() < warning_due_) return;
  warning_due_ = never;
  if (outcome_) return;
  warned_ = true;
  forewarning_.of_time_limit(launch_.time_limit);
  warn_members(launch_.warning);
}

void Family::notify(const Notice& notice) {
  if (outcome_) return;
  forewarning_.of_preemption(notice, Clock::now());
  warn_members(notice.signal);
}

void Family::end(Outcome outcome) {
  if (outcome_) return;
  decide(std::move(outcome));
  terminate();
}

void Family::kill(Outcome outcome) {
  if (!outcome_) outcome_ = std::move(outcome);
  kill_groups(members());
  deadline_ = after(kill_period);
}

void Family::decide(Outcome outcome) {
  outcome_ = std::move(outcome);
  deadline_ = after(launch_.kill_grace);
}

/// Each group is told once: to many programs a second TERM means "skip the clean-up".
void Family::terminate() { signal_groups(members(), SIGTERM, terminated_); }

}  // namespace heddle::keeper
