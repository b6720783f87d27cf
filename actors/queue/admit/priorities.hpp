#pragma once

#include "protocol/model/allocation.hpp"
#include "protocol/model/config.hpp"

// Which priority a job gets, so that nobody goes ahead of others just by asking.
namespace heddle {

/// A job that is restored or retried keeps its own, whoever had given it that.
int priority_for(const Config& config, const QueueConfig& queue, const Submission& submission);

/// The most that a user who is no admin may change the job's priority to.
int user_priority_for(const Config& config, const JobSummary& job);

}  // namespace heddle
