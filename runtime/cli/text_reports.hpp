#pragma once

#include <span>
#include <string>

#include "heddle/cluster.hpp"
#include "heddle/job.hpp"
#include "runtime/cli/palette.hpp"
#include "runtime/cli/progress.hpp"
#include "runtime/config/spark/plan.hpp"

// What the verbs print for people. json_reports.hpp has the same for programs.
namespace heddle::cli {

/// A large job's tasks are summed up by state, unless `every_task` is wanted.
std::string as_text(const JobStatus& status, bool every_task, Moment now, Palette palette = {});
std::string as_text(std::span<const JobSummary> jobs, Moment now, Palette palette = {});
std::string as_text(std::span<const Reason> reasons);
std::string as_text(std::span<const NodeStatus> nodes, Palette palette = {});
std::string as_text(std::span<const QueueStatus> queues, Palette palette = {});
std::string as_text(std::span<const DeviceStatus> devices, Palette palette = {});
std::string as_text(std::span<const TokenStatus> tokens, Palette palette = {});
std::string as_text(const spark::Plan& plan, Palette palette = {});

/// Queues that have no use or demand to show, since no cluster runs them.
std::string preview_as_text(std::span<const QueueStatus> queues, Palette palette = {});

/// "3 of 8 tasks succeeded, 1 did not, 2 running, 2 pending".
std::string describe(const TaskCounts& counts);

}  // namespace heddle::cli
