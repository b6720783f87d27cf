#pragma once

#include "protocol/model/job_update.hpp"

namespace heddle {

/// Sees what happens to jobs, in order to count it.
class JobObserver {
 public:
  virtual ~JobObserver() = default;

  /// It may ask for resources from now on: it is stored, and waits for no other job.
  virtual void on_ready(JobId job) = 0;
  /// `before` is how the job stood until then.
  virtual void on_change(const JobSummary& before, const JobUpdate& update) = 0;
};

}  // namespace heddle
