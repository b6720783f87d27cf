#pragma once

#include "actors/messages.hpp"

namespace heddle {

/// What the queue actor does of its own accord.
struct Initiative {
  bool offers_follow_events = true;  ///< Otherwise only heartbeats make offers.
  bool rounds = true;                ///< Of YARN's preemption. Otherwise only `msg::Round` does.
};

/// Spawns the actor that owns the queue tree. When it exits, so does every node and application
/// that it knows. New applications' ids follow `last_app`.
QueueHandle spawn_queues(const ActorContext& context, Config config, Initiative initiative,
                         AppId last_app = 0);

}  // namespace heddle
