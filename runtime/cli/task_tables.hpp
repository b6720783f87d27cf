#pragma once

#include <span>

#include "heddle/job.hpp"

namespace heddle::cli {

/// A row for each task.
std::string task_table(std::span<const TaskStatus> tasks);

/// The same while that fits a screen. Beyond it, a row for each state, and then the first of the
/// tasks that have failed or are running.
std::string task_digest(std::span<const TaskStatus> tasks);

}  // namespace heddle::cli
