#pragma once

#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "actors/application/backlog.hpp"
#include "protocol/job_update.hpp"

namespace heddle {

/// The lives of one job's tasks: binding, launch, retry, cancellation and result.
/// It remembers only those that run or are to run again.
class Job {
 public:
  Job(std::shared_ptr<const JobSpec> spec, const std::string& user, Admission admission,
      std::uint64_t epoch, std::chrono::milliseconds lease = {});

  /// Goes on from where an earlier manager left it. `history` has each task's latest attempt, in
  /// the order of the tasks.
  void restore(JobUpdate history);

  JobId id() const { return summary_.id; }
  bool is_over() const { return is_final(summary_.state); }
  bool is_cancelled() const { return cancelled_; }
  std::chrono::milliseconds lease() const { return lease_; }

  /// Lets it ask for resources: the jobs that it comes after have succeeded.
  void begin() { begun_ = true; }
  void learn(const Site& site) { backlog_.learn(site); }
  /// Gives the grant to a task, or back if none wants it any more.
  std::optional<Launch> bind(const Grant& grant);
  void end(const AttemptKey& key, const Outcome& outcome);
  /// Returns the attempt that held the grant, which is now lost.
  std::optional<AttemptKey> revoke(GrantId grant);
  void cancel(std::string why);

  // What the calls since the last time mean for the root and for the job's record.
  std::vector<GrantId> take_releases() { return std::exchange(releases_, {}); }
  Adjustment take_adjustment();
  JobUpdate take_update();

 private:
  struct Running {
    wire::Attempt attempt;
    GrantId grant;
    std::uint32_t failures = 0;
  };

  struct History {
    std::uint32_t attempts = 0;
    std::uint32_t failures = 0;
  };

  Launch launch_of(const Running& running, const Grant& grant) const;
  void note_failure(const TaskStatus& task);
  void conclude();

  std::shared_ptr<const JobSpec> spec_;
  Admission admission_;
  std::uint64_t epoch_;
  std::chrono::milliseconds lease_;
  JobSummary summary_;
  Backlog backlog_;
  std::map<std::uint32_t, Running> running_;
  std::map<std::uint64_t, std::uint32_t> task_by_grant_;
  std::map<std::uint32_t, History> to_retry_;
  bool begun_ = false;
  bool cancelled_ = false;
  std::optional<TaskStatus> first_failure_;

  std::int64_t asked_ = 0;  ///< What the leaf will hold once all messages have arrived.
  std::vector<GrantId> releases_;
  std::vector<AttemptRecord> changed_;
};

}  // namespace heddle
