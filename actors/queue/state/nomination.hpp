#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/state/scheduler_node.hpp"

namespace heddle {

/// What other queues need to know of an application, when they contend with it.
struct AppInfo {
  std::string user;
  int priority = 0;
  bool gang = false;
  std::optional<std::chrono::milliseconds> grace;  ///< Its own, before a preemption.
  bool preemptible = false;  ///< It has agreed to lose tasks however long they have run.
};

/// Room on particular nodes that one application's tasks are to have. Each has a `NominatedSlot`
/// there. Promises come before a node's reservation, and that before a hold, so none waits for
/// another in a circle.
struct Nomination {
  enum class Kind : std::uint8_t {
    hold,       ///< For a gang, as tasks end by themselves. A cluster has one at a time.
    guarantee,  ///< Promised to a queue that is below its guarantee.
    priority,   ///< Promised to a job, at the cost of lower ones in its own queue.
  };

  Kind kind = Kind::hold;
  Charge charge;              ///< Of each task.
  std::vector<NodeId> nodes;  ///< One for each task.

  // Of a hold.
  std::uint64_t since = 0;  ///< The serial of the last grant before it.
  TimePoint ready = never;  ///< When time limits will have freed all its room.
  NodeId readies_last = 0;
  TimePoint stays_until;
  std::chrono::milliseconds patience{0};  ///< Doubles with each move, so that moving ends.

  bool is_promise() const { return kind != Kind::hold; }
  Resource whole() const { return charge.size * std::ssize(nodes); }
};

struct Placement {
  NodeId node = 0;
  std::vector<DeviceShare> devices;
};

}  // namespace heddle
