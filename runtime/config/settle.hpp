#pragma once

#include <set>
#include <string>

#include "protocol/model/config.hpp"
#include "runtime/config/source.hpp"

namespace heddle::config {

/// The last step of every reader: resolves what depends on siblings, and refuses what is invalid.
void settle(Config& config, Source& source);

/// The part of `settle` that divides `parent` among its children, on the partitions of `labels`.
void settle_capacities(QueueConfig& parent, const std::set<std::string>& labels,
                       const Config& config, Source& source);

/// Part of `settle`: the cluster's settings for preemption, and the queues'.
void settle_preemption(Config& config, Source& source);

}  // namespace heddle::config
