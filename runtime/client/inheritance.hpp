#pragma once

#include "heddle/job.hpp"

namespace heddle {

/// Gives the job this process's folder, environment, umask and soft limits, less what describes
/// this host, this login session or a job that this process runs in. What the job has already
/// stays.
void inherit_from_this_process(JobSpec& spec);

}  // namespace heddle
