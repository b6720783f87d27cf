#pragma once

#include <string>
#include <vector>

#include "heddle/job.hpp"

namespace heddle {

/// Some of a job's tasks. It costs by its ranges, however many tasks are in them.
struct TaskSet {
  std::vector<TaskRange> ranges;  ///< In order, and none touches another.

  /// From ranges in any order, which may overlap.
  static TaskSet of(std::vector<TaskRange> ranges);

  bool empty() const { return ranges.empty(); }
  std::uint32_t size() const;
  bool contains(std::uint32_t task) const;
  /// The parts of `range` that are in the set.
  std::vector<TaskRange> within(TaskRange range) const;
  /// The task must be above all that the set has.
  void append(std::uint32_t task) { append({task, task}); }
  void append(TaskRange range);

  TaskSet operator+(const TaskSet& other) const;
  TaskSet operator-(const TaskSet& other) const;
  bool operator==(const TaskSet&) const = default;
};

/// "0-3,7", and "..." in place of any ranges after the `most` first.
std::string to_string(const TaskSet& tasks, std::size_t most = 8);

}  // namespace heddle
