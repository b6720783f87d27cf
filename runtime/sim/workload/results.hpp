#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/sim/workload/workload.hpp"

// What came of a simulation. Times are in seconds, and shares from 0 to 1.
namespace heddle::workload {

/// What is followed over time: three kinds of resource, and the tasks that wait.
namespace gauge {
inline constexpr std::size_t cpus = 0;
inline constexpr std::size_t memory = 1;
inline constexpr std::size_t gpus = 2;
inline constexpr std::size_t waiting = 3;
inline constexpr std::size_t count = 4;
}  // namespace gauge

using Levels = std::array<double, gauge::count>;

struct Counts {
  std::int64_t submitted = 0;
  std::int64_t succeeded = 0;
  std::int64_t timed_out = 0;
  std::int64_t refused = 0;
  std::int64_t turned_away = 0;  ///< From a cluster that is being filled.
  std::int64_t running = 0;      ///< At the end.
  std::int64_t waiting = 0;
};

/// Of a kind that the cluster has and some job asks for.
struct Utilisation {
  std::size_t gauge = 0;
  double capacity = 0;
  double mean = 0;
  double peak = 0;
  double last = 0;
};

/// A wait lasts from a job's submission until its first task starts.
struct QueueResults {
  std::string path;
  std::int64_t jobs = 0;
  std::int64_t started = 0;
  std::int64_t preemptions = 0;
  double cpu_hours = 0;
  double gpu_hours = 0;
  double mean_wait = 0;
  std::vector<double> wait_percentiles;  ///< From the 0th to the 100th, if any job started.
};

/// Of the jobs that read blocks, and have from `least` to `most` tasks.
struct LocalityResults {
  std::uint32_t least = 0;
  std::uint32_t most = 0;
  std::int64_t jobs = 0;
  std::array<std::int64_t, 3> tasks{};  ///< By `Locality`.
  double mean_wait = 0;
  double mean_duration = 0;  ///< From submission to the last task's end.

  std::int64_t all_tasks() const { return tasks[0] + tasks[1] + tasks[2]; }
  double share(std::size_t level) const {
    return static_cast<double>(tasks.at(level)) / static_cast<double>(all_tasks());
  }
};

struct Results {
  Format format = Format::openb;
  bool fills = false;
  std::size_t nodes = 0;
  double seconds = 0;
  Counts jobs;
  std::int64_t tasks_started = 0;
  std::vector<Utilisation> utilisation;
  std::vector<QueueResults> queues;
  std::vector<LocalityResults> locality;
  double step = 0;
  std::vector<Levels> timeline;  ///< The mean of each step.
  std::vector<std::string> warnings;
};

}  // namespace heddle::workload
