#pragma once

#include <chrono>
#include <string>

#include "heddle/job.hpp"

namespace heddle::cli {

/// "job 7 [#########==.............] 3/8 done, 1 failed, 2 running (12s)", where # is for the tasks
/// that have ended and = for those that run. A lone task has words and no bar.
std::string progress_line(const JobSummary& job, std::chrono::milliseconds elapsed);

}  // namespace heddle::cli
