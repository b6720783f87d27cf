#pragma once

#include "actors/messages.hpp"

namespace heddle {

struct NodeActorSetup {
  QueueHandle queues;
  NodeId id = 0;
  /// Its tasks are run elsewhere once its agent has not been heard from for this long.
  std::optional<std::chrono::milliseconds> timeout;
  /// Hears each change in its health. The reason is empty once nothing is held against it.
  Handle<NodeCondition> on_health;
};

/// Spawns the actor for one machine. It exits when it is forgotten, and its id is then free.
NodeHandle spawn_node(const ActorContext& context, NodeActorSetup setup);

/// Keeps nodes' ids small and dense, since they are indices into the ledger.
class NodeIds {
 public:
  NodeId take() {
    if (vacant_.empty()) return next_++;
    const auto id = vacant_.back();
    vacant_.pop_back();
    return id;
  }

  void give_back(NodeId id) { vacant_.push_back(id); }

 private:
  NodeId next_ = 0;
  std::vector<NodeId> vacant_;
};

}  // namespace heddle
