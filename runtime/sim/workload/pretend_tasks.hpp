#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "runtime/agent/local_agent.hpp"
#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {

/// Ends each task when its time is up. A task ignores notice of a preemption.
class PretendTasks {
 public:
  explicit PretendTasks(Loop& loop) : loop_{loop} {}

  /// With no `run_time` it never ends, whatever its time limit.
  void start(LocalAgent& agent, const Launch& launch, std::optional<Span> run_time);
  void notify(const Notice& notice);
  void drop(const AttemptKey& key);

 private:
  struct Task {
    LocalAgent* agent = nullptr;
    TimePoint ends = never;
    Outcome outcome;
  };

  void end_those_due();
  void set_alarm();

  Loop& loop_;
  std::map<AttemptKey, Task> tasks_;
  std::set<std::pair<TimePoint, AttemptKey>> endings_;
  Loop::Timer alarm_;
};

}  // namespace heddle::workload
