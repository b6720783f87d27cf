#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "heddle/job.hpp"

namespace heddle {

/// Roughly the memory that a job's description takes.
std::size_t bytes_of(const JobSpec& job);

/// What jobs are to run: all that are unfinished, and the latest of those that may be retried.
class SpecStore {
 public:
  struct Entry {
    std::shared_ptr<const JobSpec> spec;
    std::chrono::milliseconds lease{0};
  };

  const Entry* find(JobId job) const;
  void add(JobId job, Entry entry) { entries_[job] = std::move(entry); }
  void replace(JobId job, std::shared_ptr<const JobSpec> spec);
  /// Returns whether it had one.
  bool erase(JobId job);

  /// Counts the job among those that have ended, or no longer.
  void shelve(JobId job);
  void unshelve(JobId job);
  /// The oldest of those, if together they are past their limit.
  std::optional<JobId> surplus() const;

 private:
  std::map<JobId, Entry> entries_;
  std::set<JobId> shelved_;
  std::size_t shelved_bytes_ = 0;
};

}  // namespace heddle
