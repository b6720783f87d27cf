#pragma once

#include <optional>
#include <string>

#include "heddle/job.hpp"

namespace heddle {

/// A warning, if the manager has given the job less than the priority that was `asked`.
std::optional<std::string> capped_priority(const JobSummary& job, std::optional<int> asked);

}  // namespace heddle
