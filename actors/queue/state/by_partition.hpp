#pragma once

#include <vector>

#include "actors/queue/state/queue_tree.hpp"

namespace heddle {

/// A value for each partition, zero until it is written. Most clusters have just the one.
template <class T>
class ByPartition {
 public:
  T& operator[](PartitionId id) {
    if (id == unlabelled) return unlabelled_;
    if (id > labelled_.size()) labelled_.resize(id);
    return labelled_[id - 1];
  }

  const T& operator[](PartitionId id) const {
    static const T zero{};
    if (id == unlabelled) return unlabelled_;
    return id > labelled_.size() ? zero : labelled_[id - 1];
  }

  /// Partitions from this one on have never been written.
  PartitionId size() const { return labelled_.size() + 1; }

 private:
  T unlabelled_{};
  std::vector<T> labelled_;
};

}  // namespace heddle
