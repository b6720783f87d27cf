#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "actors/messages.hpp"
#include "runtime/base/loop/virtual_loop.hpp"
#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {

/// Stands in for every node's agent, and speaks to the node actors as one does. A task ends when
/// its time is up. It ignores notice of a preemption, and its devices need no scrubbing.
class Agents {
 public:
  /// Nothing, if it never ends, whatever its time limit.
  using RunTime = std::function<std::optional<Span>(const AttemptKey&)>;

  Agents(VirtualLoop& loop, RunTime run_time) : loop_{loop}, run_time_{std::move(run_time)} {}

  /// Throws `Error` if the cluster refuses one.
  void join(const QueueHandle& root, std::span<const Node> nodes);
  void send_heartbeat(NodeId node) const;

 private:
  struct Process {
    NodeId node = 0;
    TimePoint ends = never;
    Outcome outcome;
  };

  void hear(NodeId node, const wire::Body& body);
  void launch(NodeId node, const Launch& launch);
  void hear(const Notice& notice);
  void end(const AttemptKey& key, const std::optional<Outcome>& outcome = {});
  void end_those_due();
  void set_alarm();

  VirtualLoop& loop_;
  RunTime run_time_;
  std::vector<NodeHandle> nodes_;
  std::map<AttemptKey, Process> processes_;
  std::set<std::pair<TimePoint, AttemptKey>> endings_;
  Loop::Timer alarm_;
};

/// The wish for exactly these models of GPU, as these agents report them.
std::string wish_for(std::span<const std::string> models);
/// The scheduler's message, with these models spelt as in the files.
std::string with_plain_models(std::string message, const std::set<std::string>& models);

}  // namespace heddle::workload
