#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/job.hpp"

namespace heddle::cli {

/// Decides what `run` says about its job, and when. Times are since the job was submitted.
class StatusReporter {
 public:
  using Time = std::chrono::milliseconds;

  explicit StatusReporter(std::uint32_t tasks, std::uint32_t retries = 0)
      : tasks_{tasks}, retries_{retries}, pending_{tasks} {}

  std::optional<std::string> attempt_changed(const TaskStatus& attempt);

  /// Whether to ask why the job waits: none of its pending tasks has started for a while.
  bool wants_reasons(const JobSummary& job, Time now);
  /// The lines to say. There are none while the chief reason stays of one kind.
  std::vector<std::string> explain(JobId job, std::span<const Reason> reasons);

  /// The line for a terminal, which may be empty. Nothing if the last one should stand.
  std::optional<std::string> progress(const JobSummary& job, Time now);

  std::optional<std::string> ending(const JobSummary& job) const;

 private:
  std::optional<std::string> interrupted(const TaskStatus& attempt);

  std::uint32_t tasks_;
  std::uint32_t retries_;
  std::uint32_t failures_ = 0;
  std::map<std::uint32_t, std::uint32_t> interruptions_;  ///< By the number of the attempt.
  std::uint32_t pending_;
  Time waiting_since_{0};
  Time next_question_{0};
  Time next_progress_{500};  // A quick job shows none.
  std::optional<Reason::Kind> explained_;
};

/// "job 7 failed: …", for a job that is final and did not succeed.
std::string describe_failure(const JobSummary& job);

/// What `run` and `wait` exit with for a job that is final.
int exit_code_of(const JobSummary& job);

}  // namespace heddle::cli
