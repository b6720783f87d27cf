#pragma once

#include <vector>

#include "heddle/cluster.hpp"
#include "protocol/model/config.hpp"

namespace heddle {

/// The queues that `config` makes of unlabelled nodes that add up to `total`, parents first.
/// With an empty `total`, only percentages and absolute amounts are known.
std::vector<QueueStatus> preview_queues(const Config& config, const Amounts& total);

/// Whether some percentages are of what absolute amounts leave, and so depend on the total.
bool shares_depend_on_total(const Config& config);

}  // namespace heddle
