#pragma once

#include "actors/queue/state/ledger.hpp"
#include "actors/queue/state/scheduler_app.hpp"

// A queue's default and maximum time.
namespace heddle {

/// The limit that a submission is given. Throws `Error` if it is above the queue's maximum.
Timing timing_for(const Ledger& ledger, QueueId leaf, const Submission& submission);

/// The same for a limit that is asked for outright.
Timing timing_for(const Ledger& ledger, QueueId leaf, std::chrono::milliseconds limit, bool exempt);

bool is_above_maximum_time(const QueueConfig& queue, const Timing& timing);

/// For a job that waits: that its limit keeps it from starting, or that the queue chose it.
std::optional<Reason> explain_timing(const QueueConfig& queue, AppId app, const Timing& timing);

}  // namespace heddle
