#pragma once

#include <optional>
#include <vector>

#include "actors/queue/allocate/headroom.hpp"

namespace heddle {

/// Takes one offer down the queue tree, and stops at each leaf that has a use for it.
/// The ledger must not change from `begin` to the last `next`.
class Walk {
 public:
  struct Stop {
    QueueId leaf = 0;
    Resource limit;
  };

  explicit Walk(const Ledger& ledger) : ledger_{ledger}, headroom_{ledger, unlabelled, false} {}

  void begin(PartitionId partition, bool borrowing);
  /// `withheld` is what the leaf before keeps from its siblings, if it passed for lack of headroom.
  std::optional<Stop> next(const Resource& withheld = {});

 private:
  struct Level {
    QueueId parent = root_queue;
    std::size_t next_child = 0;
    Resource limit;
    Resource withheld;
  };

  bool has_use(QueueId queue) const;
  void descend(QueueId parent, const Resource& limit);

  const Ledger& ledger_;
  Headroom headroom_;
  PartitionId partition_ = unlabelled;
  bool borrowing_ = false;
  std::vector<Level> path_;
};

}  // namespace heddle
