#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/model/limits.hpp"

namespace heddle::limits {

inline constexpr std::size_t workload_file_bytes = 256 * mib;
inline constexpr std::size_t workload_line_bytes = 64 * kib;
inline constexpr std::size_t workload_jobs = 2'000'000;
inline constexpr std::int64_t workload_tasks = 100'000'000;
inline constexpr std::int64_t workload_nodes = 100'000;
inline constexpr std::int64_t workload_gpus = 1'000'000;
inline constexpr std::chrono::days workload_time{3650};  // Of all arrivals, and of one task.
inline constexpr std::chrono::years simulated_time{100};

}  // namespace heddle::limits

// A recorded workload, whatever format it came in.
namespace heddle::workload {

using Span = std::chrono::milliseconds;

enum class Format : std::uint8_t { openb, swim, swf };

struct Node {
  std::string name;
  std::string rack;
  double cpus = 0;
  std::int64_t memory_mb = 0;
  int gpus = 0;
  std::string gpu_model;
  bool memory_is_made_up = false;
};

struct Job {
  std::string name;
  std::string user = "user";
  std::string group;
  std::string category;  ///< The workload's own word for its kind, which may choose its queue.
  std::string queue;

  Span arrives{0};
  bool follows = false;  ///< It arrives when the job before it has succeeded, and not at a time.

  std::uint32_t tasks = 1;
  bool gang = false;
  double cpus = 1;
  std::int64_t memory_mb = 0;
  double gpus = 0;
  std::vector<std::string> gpu_models;  ///< Any of these will do. Empty for all.
  int replicas = 0;                     ///< On so many nodes lies a block that each task reads.

  std::optional<Span> runs_for;  ///< Nothing, if its tasks never end.
  double spread = 0;             ///< Each task's time differs from that by up to this fraction.
  Span time_limit{0};
};

struct Workload {
  Format format = Format::openb;
  /// Whether it fills the cluster: each job starts at once or is turned away, and none ends.
  bool fills = false;
  std::vector<Job> jobs;
  std::vector<Node> nodes;  ///< Those that the file itself describes, if it does.
  std::vector<std::string> warnings;
};

}  // namespace heddle::workload
