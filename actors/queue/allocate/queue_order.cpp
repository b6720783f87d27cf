#include "actors/queue/allocate/queue_order.hpp"

#include <tuple>

namespace heddle {
namespace {

float utilization(const Share& share, const Calculator& partition) {
  if (share.guaranteed_fraction == 0) return partition.divide(share.used, partition.total);
  return partition.divide(share.used, partition.greater(share.guarantee, partition.minimum));
}

auto goes_first(const QueueTree& queues, QueueId parent, PartitionId partition) {
  const bool by_priority = queues[parent].config->child_order == ChildOrder::priority_utilization;
  const auto rank = [&queues, partition, by_priority](QueueId id) {
    const auto& queue = queues[id];
    const auto& share = queue.shares[partition];
    const bool by_amount = share.absolute[lane::memory] > 0 || share.absolute[lane::cpus] > 0;
    return std::tuple{!share.accessible,
                      share.guaranteed_fraction == 0,
                      share.utilization >= 1,
                      by_priority ? -std::int64_t{queue.config->priority} : 0,
                      share.utilization,
                      -share.absolute[lane::memory],
                      -share.absolute[lane::cpus],
                      by_amount ? 0 : -share.guaranteed_fraction,
                      queue.position};
  };
  return [rank](QueueId a, QueueId b) { return rank(a) < rank(b); };
}

}  // namespace

void sort_children(QueueTree& queues, QueueId parent, PartitionId id, const Partition& partition) {
  auto& order = queues[parent].shares[id].order;
  order = queues[parent].children;
  for (const auto child : order) {
    auto& share = queues[child].shares[id];
    share.utilization = utilization(share, partition.calculator);
  }
  std::ranges::sort(order, goes_first(queues, parent, id));
}

void reposition(QueueTree& queues, QueueId child, PartitionId id, const Partition& partition) {
  auto& share = queues[child].shares[id];
  share.utilization = utilization(share, partition.calculator);

  const auto parent = queues[child].parent;
  auto& order = queues[parent].shares[id].order;
  const auto is_before = goes_first(queues, parent, id);
  const auto place = std::ranges::find(order, child);
  if (place + 1 != order.end() && is_before(place[1], child)) {
    std::rotate(place, place + 1, std::lower_bound(place + 2, order.end(), child, is_before));
  } else if (place != order.begin() && is_before(child, place[-1])) {
    std::rotate(std::lower_bound(order.begin(), place - 1, child, is_before), place, place + 1);
  }
}

}  // namespace heddle
