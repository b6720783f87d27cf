#pragma once

#include <chrono>
#include <optional>

#include "actors/messages.hpp"

namespace heddle {

/// Hears each change in a node's health. The reason is empty once nothing is held against it.
using HealthListener = std::function<void(const NodeCondition&)>;

/// Spawns the actor for one machine. Its tasks are run elsewhere once its agent has not been heard
/// from for `timeout`. It exits when it is forgotten, and `id` may then be used again.
NodeHandle spawn_node(caf::actor_system& system, QueueHandle root, NodeId id,
                      std::optional<std::chrono::milliseconds> timeout,
                      HealthListener on_health = {});

}  // namespace heddle
