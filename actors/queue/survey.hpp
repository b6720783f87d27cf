#pragma once

#include <functional>

#include "actors/queue/state/ledger.hpp"
#include "protocol/wire/wire.hpp"

namespace heddle {

/// Parents before their children.
std::vector<QueueStatus> survey_queues(const Ledger& ledger,
                                       const std::function<std::uint64_t(QueueId leaf)>& missed_in);
/// The nodes by name, and their devices. It leaves out the queues.
wire::ClusterStatus survey_nodes(const Ledger& ledger);

}  // namespace heddle
