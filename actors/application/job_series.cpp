#include "actors/application/job_series.hpp"

#include <fmt/core.h>

namespace heddle {
namespace {

/// Someone who edits and tries again takes longer, and so begins another series.
constexpr std::chrono::seconds longest_gap{5};

}  // namespace

std::shared_ptr<JobSeries::Series> JobSeries::series_of(const JobSummary& job, TimePoint now) {
  const auto is_over = [now](const auto& series) { return now - series->last_start > longest_gap; };
  if (now >= next_sweep_) {
    std::erase_if(open_, [&](const auto& entry) { return is_over(entry.second); });
    next_sweep_ = now + longest_gap;
  }
  auto& series = open_[{job.user, job.name, job.script}];
  if (!series || is_over(series)) series = std::make_shared<Series>();
  series->last_start = now;
  return series;
}

std::optional<JobSeries::Finding> JobSeries::note(const JobSummary& job,
                                                  const wire::Attempt& attempt, TimePoint now) {
  using Result = Exclusions::Result;
  const auto& task = attempt.status;
  if (job.counts.total != 1 || !job.application.empty()) return std::nullopt;
  if (!is_final(task.state)) {
    (running_[attempt.key] = series_of(job, now))->exclusions.note_start(task.node, 0);
    return std::nullopt;
  }
  const auto entry = running_.extract(attempt.key);
  if (!entry) return std::nullopt;

  auto& series = *entry.mapped();
  const bool has_failed = task.state == State::failed;
  if (task.state == State::succeeded) {
    series.has_succeeded = true;
    series.unreported.erase(task.node);
  }
  const auto otherwise = task.state == State::succeeded ? Result::succeeded : Result::inconclusive;
  series.exclusions.note_end(task.node, has_failed ? Result::failed : otherwise, {}, now);
  if (!has_failed) return std::nullopt;

  auto& failures = ++series.unreported[task.node];
  if (!series.exclusions.is_excluded(task.node, 0, now)) return std::nullopt;
  return Finding{task.node,
                 {.job = job.id,
                  .user = job.user,
                  .failures = std::exchange(failures, 0),
                  .cause = fmt::format("job {} exited with {}", job.id, task.exit_code.value_or(0)),
                  .of_series = true,
                  .proven = series.has_succeeded}};
}

}  // namespace heddle
