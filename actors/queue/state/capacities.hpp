#pragma once

#include "actors/queue/state/queue_tree.hpp"

namespace heddle {

/// Works out every queue's guarantee and maximum in one partition, from the top.
/// `cluster` is the calculator whose total is all partitions'.
void divide_capacity(QueueTree& queues, PartitionId id, const Partition& partition,
                     const Config& config, const Kinds& kinds, const Calculator& cluster);

bool may_use_label(const QueueConfig& queue, std::string_view label);

}  // namespace heddle
