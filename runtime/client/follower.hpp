#pragma once

#include "heddle/client.hpp"
#include "runtime/client/connection.hpp"

namespace heddle {

/// Reports a job's attempts and their output as they come, until it is final and all is read.
JobSummary follow_job(Connection& connection, JobId job, const Watcher& watcher);

/// Reports each task's latest attempt and what it has written so far, one task after another.
JobSummary recount_job(Connection& connection, JobId job, const Watcher& watcher);

/// Watches a job as `follow_job` or `recount_job` does, and also reads the files of its
/// containers' log folders.
JobSummary watch_log_files(Connection& connection, JobId job, const Watcher& watcher);

}  // namespace heddle
