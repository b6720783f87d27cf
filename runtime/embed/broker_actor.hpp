#pragma once

#include <variant>

#include "runtime/embed/broker.hpp"

namespace heddle::embedded {

struct AddNode {
  wire::NodeSpec spec;
  std::vector<Inventory> inventories;
  std::chrono::milliseconds plugin_deadline{0};
};

struct RemoveNode {
  std::string name;
};

struct Close {};

/// What the `Scheduler` tells its broker. Holders send it the messages of `Scheduler::Handle`.
using Command = std::variant<AddNode, RemoveNode, Close>;

/// When it exits, so do all the other actors.
Handle<Command> spawn_broker(caf::actor_system& system, Config config, Warn warn);

}  // namespace heddle::embedded
