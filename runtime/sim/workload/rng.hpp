#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {

/// What a workload leaves to chance. Each answer depends on the seed, the job and the task alone,
/// so two configurations meet the same blocks and times, in whatever order they run things.
class Rng {
 public:
  Rng(std::uint64_t seed, std::span<const Node> nodes);

  /// As in HDFS: the first anywhere, the next two in one other rack, and any more anywhere.
  std::vector<std::string> hosts_of_block(std::size_t job, std::uint32_t task, int replicas) const;
  /// `usual`, give or take up to the fraction `spread`.
  Span vary(std::size_t job, std::uint32_t task, Span usual, double spread) const;

 private:
  std::uint64_t draw(std::size_t job, std::uint32_t task, std::uint64_t purpose) const;

  std::uint64_t seed_;
  std::vector<const Node*> by_rack_;
};

}  // namespace heddle::workload
