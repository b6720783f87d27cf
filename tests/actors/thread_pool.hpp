#pragma once

#include <caf/actor_system_config.hpp>

namespace heddle {

/// Gives the system four threads of CAF's work-stealing pool, which switch between actors often.
void use_thread_pool(caf::actor_system_config& config);

}  // namespace heddle
