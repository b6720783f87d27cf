#pragma once

#include <span>
#include <string>
#include <vector>

#include "heddle/cluster.hpp"
#include "heddle/job.hpp"

namespace heddle {

bool names_places(const JobSpec& job);

/// A warning for each name in `prefer`, `require` or `avoid` that is no node's or rack's, but
/// nearly. The manager takes such a job, since data may lie elsewhere and a node may yet come.
std::vector<std::string> misspelt_places(const JobSpec& job, std::span<const NodeStatus> nodes);

}  // namespace heddle
