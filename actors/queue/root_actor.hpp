#pragma once

#include "actors/messages.hpp"

namespace heddle {

/// Spawns the root queue, which spawns its leaves. When it exits, so do they, and every node and
/// application that it knows. Without `offers_follow_events`, only heartbeats make offers.
/// New applications' ids follow `last_app`.
RootHandle spawn_root(caf::actor_system& system, Config config, bool offers_follow_events,
                      AppId last_app = 0);

}  // namespace heddle
