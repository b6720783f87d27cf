#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "actors/application/exclusions.hpp"

namespace heddle {

/// Finds the nodes that fail a sweep which is made of separate jobs, as by a loop around `submit`.
/// A series is one user's jobs of one task and one program, each started soon after the last.
class JobSeries {
 public:
  struct Finding {
    std::string node;
    FailureReport report;
  };

  /// For each of a job's attempts, as it begins and as it ends.
  std::optional<Finding> note(const JobSummary& job, const wire::Attempt& attempt, TimePoint now);

 private:
  struct Series {
    Exclusions exclusions;
    TimePoint last_start;
    std::map<std::string, std::uint32_t> unreported;  ///< Failures in a row, by node.
    bool has_succeeded = false;
  };
  using Key = std::tuple<std::string, std::string, std::string>;

  std::shared_ptr<Series> series_of(const JobSummary& job, TimePoint now);

  std::map<Key, std::shared_ptr<Series>> open_;
  std::map<AttemptKey, std::shared_ptr<Series>> running_;
  TimePoint next_sweep_;
};

}  // namespace heddle
