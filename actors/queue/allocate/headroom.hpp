#pragma once

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// How limits are handed down the tree during one offer, and whether a queue is within its own.
///
/// YARN compares whole vectors by their dominant share, so a queue that has all its GPUs gets no
/// CPUs either. Under Heddle's rules each kind has its own limit, and only a maximum sets one.
class Headroom {
 public:
  struct Gate {
    Resource limit;
    Resource used;
    Resource headroom;
  };

  /// With `borrowing`, the partition's idle nodes are being offered to unlabelled requests.
  Headroom(const Ledger& ledger, PartitionId partition, bool borrowing)
      : ledger_{&ledger}, partition_{partition}, borrowing_{borrowing} {}

  PartitionId partition() const { return partition_; }
  Resource root_limit() const;
  Resource child_limit(QueueId child, const Resource& parent_limit, const Resource& withheld) const;
  /// The limit that reaches a queue if no other is blocked.
  Resource limit_of(QueueId queue) const;

  Gate gate(QueueId queue, const Resource& limit) const;
  /// `reserved` is what could be given up to get back under the limit.
  bool passes(const Gate& gate, const Resource& reserved) const;
  bool parent_passes(QueueId parent, const Resource& limit) const;

  bool fits(const Resource& size, const Resource& headroom) const;
  /// What a leaf keeps from its siblings while `size` waits for more headroom.
  Resource withholds(const Resource& size, const Resource& headroom) const;
  /// The most that the queue itself may use.
  Resource ceiling(QueueId queue) const;
  /// Whether the leaf and all above it stay within their ceilings if they grow by `size` and
  /// shrink by `traded`.
  bool admits(QueueId leaf, const Resource& size, const Resource& traded) const;
  /// Whether they would admit `size` if they were empty.
  bool could_admit(QueueId leaf, const Resource& size) const;

 private:
  const Share& share(QueueId queue) const { return ledger_->share(queue, partition_); }
  const Resource& total() const { return ledger_->partitions()[partition_].total(); }
  bool ignores_maxima() const { return borrowing_ && ledger_->follows_yarn(); }
  Resource own_maximum(QueueId queue) const;
  Resource tighter(const Resource& a, const Resource& b) const;

  const Ledger* ledger_;
  PartitionId partition_;
  bool borrowing_;
};

}  // namespace heddle
