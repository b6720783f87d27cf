#include "actors/queue/allocate/walk.hpp"

namespace heddle {

void Walk::begin(PartitionId partition, bool borrowing) {
  partition_ = partition;
  borrowing_ = borrowing;
  headroom_ = {ledger_, partition, borrowing};
  path_.clear();
  if (has_use(root_queue)) descend(root_queue, headroom_.root_limit());
}

std::optional<Walk::Stop> Walk::next(const Resource& withheld) {
  if (!path_.empty()) path_.back().withheld += withheld;
  while (!path_.empty()) {
    auto& level = path_.back();
    const auto& order = ledger_.share(level.parent, partition_).order;
    if (level.next_child == order.size()) {
      const auto kept = level.withheld;
      path_.pop_back();
      if (!path_.empty()) path_.back().withheld += ledger_.calculator().greater(kept, {});
    } else if (const auto child = order[level.next_child++]; has_use(child)) {
      const auto limit = headroom_.child_limit(child, level.limit, level.withheld);
      if (ledger_.queues()[child].is_leaf()) return Stop{child, limit};
      descend(child, limit);
    }
  }
  return std::nullopt;
}

bool Walk::has_use(QueueId queue) const {
  if (borrowing_) return ledger_.share(queue, unlabelled).waiting > 0;
  const auto& share = ledger_.share(queue, partition_);
  return share.accessible && share.waiting > 0;
}

void Walk::descend(QueueId parent, const Resource& limit) {
  if (headroom_.parent_passes(parent, limit)) path_.push_back({.parent = parent, .limit = limit});
}

}  // namespace heddle
