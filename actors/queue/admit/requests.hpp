#pragma once

#include <string_view>

#include "actors/queue/state/ledger.hpp"
#include "actors/queue/state/scheduler_app.hpp"

// Checks what is asked for, and rounds it to what is granted. These throw `Error`.
namespace heddle {

/// Nodes that are lost and devices that are unhealthy count too, so that a job which
/// is running is not refused the replacement for what it had there.
Request validate_ask(const Ledger& ledger, QueueId leaf, Ask ask);

/// Refuses a size that is above the leaf's maximum allocation.
void check_allocation(const Ledger& ledger, QueueId leaf, const Resource& asked);
Resource normalise(const Ledger& ledger, const Resource& asked);

/// The partition of a label that the leaf may use.
PartitionId partition_for(const Ledger& ledger, QueueId leaf, std::string_view label);

}  // namespace heddle
