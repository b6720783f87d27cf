#include "actors/application/drivers/array_driver.hpp"

#include <fmt/core.h>

#include "actors/application/drivers/launch.hpp"

namespace heddle {

std::optional<Backlog::Taken> ArrayDriver::choose_task(const Grant& grant) {
  if (grant.last_resort) return backlog_.take(*grant.site);
  const auto& host = grant.site->host.name;
  if (grant.failing) {
    exclusions_.exclude(host, grant.id.node,
                        fmt::format("other jobs of {} keep failing there", summary_.user), now_);
  }
  // Such a grant has crossed the job's word to its leaf, or the job had no cause to give it yet.
  if (exclusions_.is_excluded(host, backlog_.size(), now_)) return std::nullopt;
  if (to_retry_.empty()) return backlog_.take(*grant.site);
  return backlog_.take(*grant.site,
                       [&](std::uint32_t task) { return exclusions_.keeps_off(task, host, now_); });
}

void ArrayDriver::launch(Running& running, Launch launch, const Site&) {
  allocations_.order(running.attempt.key.task, std::move(launch));
}

void ArrayDriver::settle(Running ended, Outcome outcome) {
  const auto sequel = weigh(ended, std::move(outcome), false);
  const auto& task = ended.attempt.status;
  const bool succeeded = task.state == State::succeeded;
  const bool withdrawn = is_withdrawn(task.index);
  if (withdrawn_.contains(task.index))
    withdrawn_ = withdrawn_ - TaskSet{{{task.index, task.index}}};
  const bool again = !succeeded && !withdrawn && !sequel.is_final &&
                     (is_blameless(task.state) || ++ended.failures <= spec_->retries);
  if (again) {
    to_retry_[task.index] = history_of(task, ended.failures, ended.losses);
    queue_again(task.index, std::move(ended.failed_on), sequel.backoff);
  } else if (succeeded) {
    ++summary_.counts.succeeded;
  } else {
    ++summary_.counts.failed;
    ++edition_;
    if (!first_failure_ && !cancelled_ && task.state != State::cancelled) first_failure_ = task;
  }
  changed_.push_back({std::move(ended.attempt), again, ended.failures, {}, {}, ended.losses});
}

void ArrayDriver::restore_ended(const AttemptRecord& record) {
  if (!record.again) return;
  const auto& task = record.attempt.status;
  to_retry_[task.index] = history_of(task, record.failures, record.losses);
  backlog_.put_back(task.index);
}

void ArrayDriver::requeue(const TaskSet& tasks, const JobUpdate& history) {
  // Tasks that a cancellation of the whole job found waiting stay cancelled, unless they are named.
  if (cancelled_) {
    TaskSet ended;
    for (const auto& record : history.attempts) {
      if (!record.again) ended.append(record.attempt.key.task);
    }
    withdrawn_ = TaskSet{{{0, summary_.counts.total - 1}}} - ended;
  }

  auto& counts = summary_.counts;
  std::uint32_t succeeded = 0;
  if (first_failure_ && tasks.contains(first_failure_->index)) first_failure_.reset();
  for (const auto& record : history.attempts) {
    const auto& task = record.attempt.status;
    if (tasks.contains(task.index)) {
      to_retry_[task.index] = history_of(task, 0);
      requeued_.push_back(task.index);
      if (task.state == State::succeeded && !record.again) ++succeeded;
    } else if (!first_failure_ && !record.again && is_failure(task.state)) {
      first_failure_ = task;
    }
  }
  counts.succeeded -= succeeded;
  counts.failed -= tasks.size() - succeeded;
  withdrawn_ = withdrawn_ - tasks;
  backlog_.put_back(tasks);
}

}  // namespace heddle
