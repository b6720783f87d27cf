#pragma once

#include "actors/queue/state/queue_tree.hpp"

// The order in which a parent's children get offers: the least served first.
namespace heddle {

/// Sorts a parent's children afresh, after their guarantees have changed.
void sort_children(QueueTree& queues, QueueId parent, PartitionId id, const Partition& partition);

/// Moves one child to its new place among its siblings, after its use has changed.
void reposition(QueueTree& queues, QueueId child, PartitionId id, const Partition& partition);

}  // namespace heddle
