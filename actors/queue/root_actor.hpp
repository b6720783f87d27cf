#pragma once

#include "actors/messages.hpp"

namespace heddle {

/// What the root does of its own accord.
struct Initiative {
  bool offers_follow_events = true;  ///< Otherwise only heartbeats make offers.
  bool rounds = true;                ///< Of YARN's preemption. Otherwise only `msg::Round` does.
};

/// Spawns the root queue, which spawns its leaves. When it exits, so do they, and every node and
/// application that it knows. New applications' ids follow `last_app`.
RootHandle spawn_root(caf::actor_system& system, Config config, Initiative initiative,
                      AppId last_app = 0);

}  // namespace heddle
