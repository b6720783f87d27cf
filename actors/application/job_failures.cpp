// The part of `Job` that tells a failing node from a failing task, and gets away from either.

#include <algorithm>

#include <fmt/format.h>

#include "actors/application/job.hpp"

namespace heddle {
namespace {

using Result = Exclusions::Result;

/// Of the nodes that a task has failed on, the latest that its next attempt stays off.
constexpr std::size_t hosts_remembered = 8;

Result result_of(const TaskStatus& task, EndCause cause, const JobSpec& job) {
  if (task.state == State::succeeded) return Result::succeeded;
  // A task that saves its work at its time limit is meant to be run again.
  if (!is_failure(task.state) || (task.state == State::timed_out && expects_warnings(job)))
    return Result::inconclusive;
  return cause == EndCause::missing || cause == EndCause::node ? Result::not_started
                                                               : Result::failed;
}

/// Without the advice to the task's user, who is not to blame.
std::string cause_of(const TaskStatus& task) {
  if (!task.message.empty() || task.state == State::succeeded)
    return task.message.substr(0, task.message.rfind("; "));
  return fmt::format("task {} exited with {}", task.index, task.exit_code.value_or(0));
}

}  // namespace

void Job::keep_time(TimePoint now) {
  now_ = now;
  while (!backing_off_.empty() && backing_off_.begin()->first <= now)
    backlog_.put_back(backing_off_.extract(backing_off_.begin()).value().second);
}

TimePoint Job::next_alarm() const {
  return std::min(backing_off_.empty() ? never : backing_off_.begin()->first,
                  excluded_.empty() ? never : exclusions_.next_change(now_));
}

// Such a grant has crossed the job's word to its leaf, or the job had no cause to give it yet.
bool Job::turns_down(const Grant& grant) {
  if (grant.last_resort || gang_) return false;
  const auto& host = grant.site->host.name;
  if (grant.failing) {
    exclusions_.exclude(host, grant.id.node,
                        fmt::format("other jobs of {} keep failing there", summary_.user), now_);
  }
  return exclusions_.is_excluded(host, backlog_.size(), now_);
}

Job::Sequel Job::weigh(Running& ended, const Outcome& outcome) {
  auto& task = ended.attempt.status;
  auto result = result_of(task, outcome.cause, *spec_);
  // Once one member of a gang has gone, the others fail for want of it.
  if (result == Result::failed && gang_ && gang_->is_broken()) result = Result::inconclusive;
  exclusions_.note_end(task.node, result, cause_of(task), now_);
  for (auto& [node, report] : exclusions_.take_reports(now_)) {
    report.job = id();
    report.user = summary_.user;
    orders_.emplace_back(node).what = std::move(report);
  }

  auto& hosts = ended.failed_on;
  const bool is_new_host = std::ranges::count(hosts, task.node) == 0;
  const bool has_failed = result == Result::failed || result == Result::not_started;
  if (has_failed && is_new_host && !ended.last_resort) {
    if (hosts.size() == hosts_remembered) hosts.erase(hosts.begin());
    hosts.push_back(task.node);
  }
  if (result == Result::not_started && !is_withdrawn(task.index))
    excuse_start(ended, outcome.cause, is_new_host);
  return outcome.state == State::lost && task.state == State::lost
             ? count_loss(ended, outcome.cause)
             : Sequel{};
}

void Job::excuse_start(Running& ended, EndCause cause, bool is_new_host) const {
  // What is missing on the last node that could have had it is the job's own mistake.
  if (cause == EndCause::missing && (ended.last_resort || !exclusions_.has_hope())) return;
  // While the other nodes are busy, the same one may be tried any number of times.
  const auto losses = ended.losses + (cause == EndCause::node || is_new_host ? 1 : 0);
  if (losses >= limits::losses) return;
  ended.losses = losses;
  auto& task = ended.attempt.status;
  task.state = State::lost;
  task.exit_code.reset();
  task.message = cause_of(task);
}

Job::Sequel Job::count_loss(Running& ended, EndCause cause) const {
  const bool by_device = cause == EndCause::device;
  if (!by_device && ended.since != never && now_ - ended.since >= limits::losses_forgiven)
    ended.losses = 0;
  if (++ended.losses < (by_device ? limits::device_losses : limits::losses))
    return {.backoff = std::chrono::seconds{ended.losses == 1 ? 0 : 1 << (ended.losses - 1)}};
  auto& task = ended.attempt.status;
  task.state = State::failed;
  task.exit_code = exit_code::heddle_error;
  task.message =
      fmt::format("it was lost {} times, so it is not run again; the last time, on {}, {}",
                  ended.losses, task.node, task.message);
  return {.is_final = true};
}

void Job::queue_again(std::uint32_t task, Exclusions::Hosts failed_on,
                      std::chrono::seconds backoff) {
  if (backoff.count() > 0) {
    backing_off_.emplace(now_ + backoff, task);
  } else {
    exclusions_.add_retry(task, std::move(failed_on));
    backlog_.put_back(task);
  }
}

void Job::forget_failures(const TaskSet& tasks) {
  std::erase_if(backing_off_, [&](const auto& entry) {
    if (tasks.contains(entry.second)) backlog_.put_back(entry.second);
    return tasks.contains(entry.second);
  });
  for (const auto& [task, history] : to_retry_) {
    if (tasks.contains(task)) exclusions_.remove_retry(task);
  }
}

}  // namespace heddle
