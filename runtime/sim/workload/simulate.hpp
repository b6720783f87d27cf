#pragma once

#include <functional>

#include "protocol/model/config.hpp"
#include "runtime/sim/workload/results.hpp"

namespace heddle::workload {

struct Progress {
  std::size_t jobs_done = 0;  ///< Ended, or in a cluster that is being filled, decided.
  Span now{0};
};

struct Setup {
  Config config;
  std::vector<Node> nodes;
  std::uint64_t seed = 1;
  /// Has every node send one each second while any job is unfinished, needed or not.
  bool all_heartbeats = false;
  // Either may be left empty. They are called from actors, and must not throw.
  std::function<void(const Job&, const TaskStatus&)> on_start;
  std::function<void(const Progress&)> on_progress;
};

/// Plays the workload through the manager's node, queue and job actors, in virtual time.
/// Throws `Error` if the cluster refuses a node, or every job.
Results simulate(const Workload& workload, Setup setup);

}  // namespace heddle::workload
