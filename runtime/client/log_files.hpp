#pragma once

#include "heddle/client.hpp"
#include "runtime/client/connection.hpp"

namespace heddle {

/// Watches a job as `follow_job` or `recount_job` does, and also reads the files of its
/// containers' log folders.
JobSummary watch_log_files(Connection& connection, JobId job, const Watcher& watcher);

}  // namespace heddle
