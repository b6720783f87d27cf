#pragma once

#include <optional>
#include <vector>

#include "actors/queue/admit/feasibility.hpp"
#include "actors/queue/leaf.hpp"

namespace heddle {

/// What an application would make of an offer of each node that could ever hold it.
/// It comes from the same `Allocator` that decides real offers.
struct Findings {
  using Nodes = std::vector<const SchedulerNode*>;

  struct Limit {
    PartitionId partition = unlabelled;
    Resource amount;
  };

  struct Rival {
    QueueId leaf = 0;
    BlockedHeadroom blocked;
  };

  Nodes closed;     ///< Draining or lost.
  Nodes full;       ///< Without room for it.
  Nodes held;       ///< With room, but that is kept for another application.
  Nodes own;        ///< Reserved for this one.
  Nodes declined;   ///< With room, but not local enough yet.
  Nodes lending;    ///< With room, but labelled, so it waits for unlabelled ones first.
  Nodes available;  ///< It would take one if the offer reached it.
  std::optional<PartitionId> queue_limit;
  std::optional<Limit> user_limit;
  std::optional<Rival> rival;  ///< Has claimed the headroom that the first available node takes.
};

Findings examine(const Leaf& leaf, const SchedulerApp& app, const Need& need, TimePoint now);

}  // namespace heddle
