#pragma once

#include <chrono>
#include <string>

// Times as a glance wants them. JSON has them to the millisecond.
namespace heddle::cli {

/// Since 1970, as in `JobSummary`.
using Moment = std::chrono::milliseconds;

Moment this_moment();

/// "2026-03-01 14:05:09 CET", in the local time zone.
std::string date_of(Moment moment);

/// "42s", "5m3s", "2h10m" or "3d4h". The manager's clock may be ahead, so less than none is "0s".
std::string roughly(std::chrono::milliseconds time);

}  // namespace heddle::cli
