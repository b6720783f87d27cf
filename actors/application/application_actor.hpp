#pragma once

#include <functional>
#include <map>
#include <memory>

#include "actors/application/application.hpp"
#include "actors/messages.hpp"

namespace heddle {

/// As `spawn_job`, for a job that has a master.
MasterHandle spawn_job(caf::actor_system& system, QueueHandle root,
                       std::unique_ptr<Application> job, std::function<void(JobUpdate)> record,
                       std::map<AttemptKey, NodeHandle> running = {});

}  // namespace heddle
