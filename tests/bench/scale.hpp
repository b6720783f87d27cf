#pragma once

#include <string>

namespace heddle::bench {

/// What an allocation costs with ten times the nodes, queues, jobs or pending tasks, as a multiple
/// of its cost in workload i. In JSON, under YARN's rules and under Heddle's.
std::string measure_scaling();

}  // namespace heddle::bench
