#pragma once

#include <span>
#include <string>
#include <vector>

#include "actors/queue/exchange.hpp"

namespace heddle {

class Leaf;

/// What one round of YARN's proportional preemption takes.
struct Selection {
  std::vector<NodeId> reservations;  ///< Dropped at once.
  bool gang_hold = false;            ///< Likewise.
  std::vector<GrantId> tasks;        ///< Warned, or killed if that was long enough ago.
  std::string reason;
};

PendingDemand appetite_of(const Leaf& leaf);
/// `reports` has every leaf's appetite.
Selection select_victims(const Ledger& ledger, std::span<const LeafReport> reports);

}  // namespace heddle
