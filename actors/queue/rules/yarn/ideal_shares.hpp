#pragma once

#include <span>
#include <vector>

#include "actors/queue/exchange.hpp"

// The first half of a round of YARN's preemption: what each queue should have, and so must give up.
// Each partition is divided by itself.
namespace heddle {

struct Debts {
  Resource budget;                 ///< The most that the round takes.
  std::vector<Resource> owed;      ///< By leaf.
  std::vector<QueueId> creditors;  ///< The leaves that should have more than they do.
};

Resource budget_in(const Ledger& ledger, PartitionId partition);
Debts debts_in(const Ledger& ledger, PartitionId partition, std::span<const LeafReport> reports);

}  // namespace heddle
