#pragma once

#include <functional>
#include <map>
#include <memory>

#include "actors/application/job.hpp"
#include "actors/messages.hpp"

namespace heddle {

/// Spawns the application actor of a native job. It asks for nothing until it is told to `Begin`.
/// `record` is called on the actor's thread after each change. `running` are the attempts of a
/// restored job, with their nodes.
NativeHandle spawn_job(caf::actor_system& system, QueueHandle root, std::unique_ptr<Job> job,
                       std::function<void(JobUpdate)> record,
                       std::map<AttemptKey, NodeHandle> running = {});

}  // namespace heddle
