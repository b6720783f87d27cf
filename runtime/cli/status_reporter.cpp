#include "runtime/cli/status_reporter.hpp"

#include <utility>

#include <fmt/core.h>

#include "protocol/model/attempt.hpp"
#include "runtime/cli/text_reports.hpp"

namespace heddle::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 3s;
constexpr auto question_period = 900ms;  // Just under the period of a quiet job's reports.
constexpr auto progress_period = 100ms;
constexpr std::uint32_t failures_shown = 10;

std::string_view ended_as(State state) {
  switch (state) {
    case State::cancelled:
      return "was cancelled";
    case State::timed_out:
      return "timed out";
    case State::out_of_memory:
      return "ran out of memory";
    case State::preempted:
      return "was preempted";
    case State::lost:
      return "was lost";
    default:
      return to_string(state);
  }
}

/// "task 3 (attempt 2) timed out on a1"
std::string headline(const TaskStatus& attempt, std::string_view deed) {
  auto text = fmt::format("task {}", attempt.index);
  if (attempt.attempts > 1) text += fmt::format(" (attempt {})", attempt.attempts);
  text += fmt::format(" {}", deed);
  if (!attempt.node.empty()) text += fmt::format(" on {}", attempt.node);
  return text;
}

std::string describe_preemption(const TaskStatus& attempt) {
  return fmt::format("{}{}{}; it is queued again", headline(attempt, ended_as(attempt.state)),
                     attempt.preempted_by.empty() ? "" : " by ", attempt.preempted_by);
}

std::string describe_failure(const TaskStatus& attempt) {
  auto text = headline(attempt, ended_as(attempt.state));
  if (!attempt.message.empty()) return fmt::format("{}: {}", text, attempt.message);
  if (attempt.state != State::failed || !attempt.exit_code) return text;
  return fmt::format("{} with exit code {}", text, *attempt.exit_code);
}

}  // namespace

std::optional<std::string> StatusReporter::attempt_changed(const TaskStatus& attempt) {
  const auto state = attempt.state;
  if (!is_final(state) || (state == State::succeeded && attempt.message.empty())) return {};
  if (state == State::preempted || state == State::cancelled) return interrupted(attempt);
  ++failures_;
  // A lone task's own exit code speaks for itself, as it would in a shell.
  if (tasks_ == 1 && retries_ == 0 && attempt.attempts <= 1 && state == State::failed &&
      attempt.message.empty()) {
    return {};
  }
  if (failures_ <= failures_shown) return describe_failure(attempt);
  if (failures_ == failures_shown + 1) return "more attempts failed, and are not listed";
  return {};
}

// These are not the task's failures. Each round of a gang has its own allowance of lines.
std::optional<std::string> StatusReporter::interrupted(const TaskStatus& attempt) {
  const bool preempted = attempt.state == State::preempted;
  if (!preempted && attempt.message.empty()) return {};  // The job's ending tells of it.
  explained_.reset();
  const auto count = ++interruptions_[attempt.attempts];
  if (count > failures_shown + 1) return {};
  if (count > failures_shown) {
    return fmt::format("more tasks were {}, and are not listed",
                       preempted ? "preempted" : "stopped");
  }
  if (preempted) return describe_preemption(attempt);
  return fmt::format("{}: {}", headline(attempt, "was stopped"), attempt.message);
}

bool StatusReporter::wants_reasons(const JobSummary& job, Time now) {
  if (std::exchange(pending_, job.counts.pending()) != job.counts.pending()) waiting_since_ = now;
  if (pending_ == 0 || now - waiting_since_ < patience || now < next_question_) return false;
  next_question_ = now + question_period;
  return true;
}

std::vector<std::string> StatusReporter::explain(JobId job, std::span<const Reason> reasons) {
  if (reasons.empty() || explained_ == reasons.front().kind) return {};
  explained_ = reasons.front().kind;
  std::vector<std::string> lines;
  for (const auto& reason : reasons) {
    lines.push_back(fmt::format("job {} is waiting: {}", job, reason.message));
  }
  return lines;
}

std::optional<std::string> StatusReporter::progress(const JobSummary& job, Time now) {
  // A lone task that runs has the terminal to itself.
  if (is_final(job.state) || (tasks_ == 1 && job.counts.pending() == 0)) return "";
  if (now < next_progress_) return {};
  next_progress_ = now + progress_period;
  return progress_line(job, now);
}

std::optional<std::string> StatusReporter::ending(const JobSummary& job) const {
  const bool told = tasks_ == 1 && failures_ > 0 && job.state != State::cancelled;
  if (job.state == State::succeeded || told) return {};
  return describe_failure(job);
}

std::string describe_failure(const JobSummary& job) {
  auto text = fmt::format("job {} {}", job.id, ended_as(job.state));
  if (job.counts.total > 1) text += fmt::format(" ({})", describe(job.counts));
  return job.message.empty() ? text : fmt::format("{}: {}", text, job.message);
}

int exit_code_of(const JobSummary& job) {
  if (job.state == State::succeeded) return 0;
  if (job.exit_code.value_or(0) != 0) return *job.exit_code;
  return job.state == State::cancelled ? exit_code::cancelled : exit_code::heddle_error;
}

}  // namespace heddle::cli
