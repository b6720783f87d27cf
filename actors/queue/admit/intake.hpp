#pragma once

#include "actors/queue/state/ledger.hpp"
#include "actors/queue/state/scheduler_app.hpp"

namespace heddle {

/// A submission that the root accepts, if the leaf does too.
struct Intake {
  QueueId leaf = 0;
  NewApp new_app;
  Admission admission;
  bool names_hosts = false;
};

/// Routes a submission and sizes its tasks or its master. Throws `Error` to refuse it.
Intake take_in(const Ledger& ledger, const Submission& submission, AppId app);

/// Whether the job is queued even though no known node could hold it.
inline bool waits_for_nodes(const Ledger& ledger, const JobSpec& job) {
  return job.wait_for_nodes || ledger.node_count() == 0;
}

inline std::int64_t tasks_of(const JobSpec& job) {
  return job.each.empty() ? job.tasks : std::ssize(job.each);
}

}  // namespace heddle
