#pragma once

#include <span>
#include <vector>

#include "actors/queue/state/ledger.hpp"

// The first half of a round of YARN's preemption: what each queue should have, and so must give up.
// Each partition is divided by itself.
namespace heddle {

/// What one leaf wants of one partition.
struct PendingDemand {
  QueueId leaf = 0;
  Resource demand;  ///< As far as users' limits allow it.
  Resource net;     ///< The same, less what is reserved for it.
};

struct Debts {
  Resource budget;                 ///< The most that the round takes.
  std::vector<Resource> owed;      ///< By leaf.
  std::vector<QueueId> creditors;  ///< The leaves that should have more than they do.
};

Resource budget_in(const Ledger& ledger, PartitionId partition);
Debts debts_in(const Ledger& ledger, PartitionId partition, std::span<const PendingDemand> leaves);

}  // namespace heddle
