#pragma once

#include <cstdint>

#include "tests/bench/workload.hpp"

namespace heddle::bench {

struct Figures {
  std::uint64_t allocations = 0;
  std::uint64_t checksum = 0;
  double cpu_seconds = 0;  ///< Of the whole process, over the ticks.
};

/// Runs the workload through the node, root, leaf and application actors.
Figures allocate(const Workload& workload);

}  // namespace heddle::bench
