#pragma once

#include "actors/messages.hpp"

namespace heddle {

/// Spawns the application actor that hands `app`'s grants to an outside owner, which asks and
/// releases at the root. The application finishes when its owner dies.
ApplicationHandle spawn_lease(caf::actor_system& system, QueueHandle root, AppId app,
                              OwnerHandle owner);

}  // namespace heddle
