#include "protocol/model/task_set.hpp"

#include <algorithm>

namespace heddle {

TaskSet TaskSet::of(std::vector<TaskRange> ranges) {
  std::ranges::sort(ranges, {}, &TaskRange::first);
  TaskSet set;
  for (const auto& range : ranges) {
    if (set.empty() || range.first > std::uint64_t{set.ranges.back().last} + 1) {
      set.ranges.push_back(range);
    } else {
      set.ranges.back().last = std::max(set.ranges.back().last, range.last);
    }
  }
  return set;
}

std::uint32_t TaskSet::size() const {
  std::uint32_t size = 0;
  for (const auto& [first, last] : ranges) size += last - first + 1;
  return size;
}

bool TaskSet::contains(std::uint32_t task) const {
  const auto range = std::ranges::lower_bound(ranges, task, {}, &TaskRange::last);
  return range != ranges.end() && range->first <= task;
}

std::vector<TaskRange> TaskSet::within(TaskRange range) const {
  std::vector<TaskRange> parts;
  for (auto own = std::ranges::lower_bound(ranges, range.first, {}, &TaskRange::last);
       own != ranges.end() && own->first <= range.last; ++own) {
    parts.push_back({std::max(own->first, range.first), std::min(own->last, range.last)});
  }
  return parts;
}

void TaskSet::append(TaskRange range) {
  if (empty() || ranges.back().last + 1 != range.first) ranges.push_back(range);
  ranges.back().last = range.last;
}

TaskSet TaskSet::operator+(const TaskSet& other) const {
  auto both = ranges;
  both.insert(both.end(), other.ranges.begin(), other.ranges.end());
  return of(std::move(both));
}

TaskSet TaskSet::operator-(const TaskSet& other) const {
  TaskSet rest;
  for (const auto& range : ranges) {
    std::uint64_t next = range.first;
    for (const auto& gap : other.within(range)) {
      if (gap.first > next)
        rest.ranges.push_back({static_cast<std::uint32_t>(next), gap.first - 1});
      next = std::uint64_t{gap.last} + 1;
    }
    if (next <= range.last) rest.ranges.push_back({static_cast<std::uint32_t>(next), range.last});
  }
  return rest;
}

std::string to_string(const TaskSet& tasks, std::size_t most) {
  std::string text;
  for (std::size_t shown = 0; const auto& [first, last] : tasks.ranges) {
    if (shown > 0) text += ',';
    if (shown++ == most) return text + "...";
    text += std::to_string(first);
    if (last > first) text.append(1, '-').append(std::to_string(last));
  }
  return text;
}

}  // namespace heddle
