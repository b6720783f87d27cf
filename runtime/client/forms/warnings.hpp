#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "heddle/cluster.hpp"
#include "heddle/job.hpp"
#include "protocol/model/text.hpp"

namespace heddle {

bool names_places(const JobSpec& job);

/// A warning for each name in `prefer`, `require` or `avoid` that is no node's or rack's, but
/// nearly. The manager takes such a job, since data may lie elsewhere and a node may yet come.
std::vector<std::string> misspelt_places(const JobSpec& job, std::span<const NodeStatus> nodes);

/// A warning, if the manager has given the job less than the priority that was `asked`.
std::optional<std::string> capped_priority(const JobSummary& job, std::optional<int> asked);

/// The line that stands in a task's output for what its node has dropped.
inline std::string gap_mark(std::uint64_t bytes, const std::string& node) {
  return fmt::format("\n[heddle: {} bytes were dropped here, since the disk of {} was short]\n",
                     bytes, printable(node));
}

}  // namespace heddle
