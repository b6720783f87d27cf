// The part of `Job` that its owner changes after submitting it.

#include <algorithm>

#include <fmt/format.h>

#include "actors/application/job.hpp"
#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {

void Job::cancel(const TaskSet& tasks) {
  if (is_over() || cancelled_) return;
  if ((withdrawn_ + tasks).ranges.size() > limits::withdrawn_ranges + running_.size()) {
    throw Error{fmt::format(
        "a job's cancelled tasks may make at most {} ranges; cancel the job, or longer ranges",
        limits::withdrawn_ranges)};
  }
  forget_failures(tasks);
  const auto waiting = backlog_.remove(tasks);
  summary_.counts.failed += waiting.size();
  std::erase_if(to_retry_, [&](const auto& entry) { return waiting.contains(entry.first); });

  TaskSet stopping;
  for (auto& [task, running] : running_) {
    if (!tasks.contains(task)) continue;
    stopping.append(task);
    if (!std::exchange(running.stopping, true)) order(running, wire::Stop{running.attempt.key});
  }
  withdrawn_ = withdrawn_ + waiting + stopping;
  conclude();
}

void Job::retry(const TaskSet& tasks, const JobUpdate& history) {
  if (gang_) return retry_gang(history);
  if (is_over()) reopen(history);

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

// Tasks that a cancellation of the whole job found waiting stay cancelled, unless they are named.
void Job::reopen(const JobUpdate& history) {
  if (std::exchange(cancelled_, false) && !gang_) {
    TaskSet ended;
    for (const auto& record : history.attempts) {
      if (!record.again) ended.append(record.attempt.key.task);
    }
    withdrawn_ = TaskSet{{{0, summary_.counts.total - 1}}} - ended;
  }
  summary_.state = State::pending;
  summary_.exit_code.reset();
  summary_.message.clear();
}

void Job::retry_gang(const JobUpdate& history) {
  reopen(history);
  std::uint32_t rounds = 0;
  for (const auto& record : history.attempts) {
    to_retry_[record.attempt.key.task] = history_of(record.attempt.status, 0);
    rounds = std::max(rounds, record.attempt.key.number);
  }
  gang_.emplace(GangState{.repeated = rounds});
  first_failure_.reset();
  summary_.counts = {.total = summary_.counts.total};
  backlog_.clear();
  backlog_.put_back(TaskSet{{{0, summary_.counts.total - 1}}});
}

void Job::revise(const Revision& revision, bool exempt) {
  summary_.priority = revision.priority.value_or(summary_.priority);
  if (!revision.time_limit) return;
  summary_.time_limit = admission_.time_limit = *revision.time_limit;
  retimed_ = true;
  exempt_ = exempt;
  retime_running();
  if (gang_ && gang_->is_broken()) stop_the_rest();
}

void Job::retime_running() {
  for (const auto& [task, running] : running_)
    order(running, times_of(*spec_, admission_, running.attempt.key));
}

}  // namespace heddle
