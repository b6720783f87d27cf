#pragma once

#include <span>

#include "heddle/job.hpp"
#include "runtime/cli/palette.hpp"

namespace heddle::cli {

/// A row for each task.
std::string task_table(std::span<const TaskStatus> tasks, Palette palette);

/// For a job's outline: a row for each state, and then the first of the tasks that have failed or
/// are running.
std::string task_digest(std::span<const TaskStatus> tasks, std::uint32_t total, Palette palette);

}  // namespace heddle::cli
