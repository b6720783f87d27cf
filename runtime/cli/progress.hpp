#pragma once

#include <chrono>
#include <string>

#include "heddle/job.hpp"

namespace heddle::cli {

// Times as a glance wants them. JSON has them to the millisecond.

/// Since 1970, as in `JobSummary`.
using Moment = std::chrono::milliseconds;

Moment this_moment();

/// "2026-03-01 14:05:09 CET", in the local time zone.
std::string date_of(Moment moment);

/// "42s", "5m3s", "2h10m" or "3d4h". The manager's clock may be ahead, so less than none is "0s".
std::string roughly(std::chrono::milliseconds time);

/// "job 7 [#########==.............] 3/8 done, 1 failed, 2 running (12s)", where # is for the tasks
/// that have ended and = for those that run. A lone task has words and no bar.
std::string progress_line(const JobSummary& job, std::chrono::milliseconds elapsed);

}  // namespace heddle::cli
