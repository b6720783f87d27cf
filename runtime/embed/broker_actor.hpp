#pragma once

#include "runtime/embed/broker.hpp"

namespace heddle::embedded {

/// Runs on the broker's actor.
struct Step {
  std::function<void(Broker&)> run;
};

struct Close {};

using BrokerHandle = Scheduler::Handle::extend<caf::reacts_to<Step>, caf::reacts_to<Close>>;

/// When it exits, so does the root, and with that all the other actors.
BrokerHandle spawn_broker(caf::actor_system& system, QueueHandle root,
                          std::function<void(const std::string&)> warn);

}  // namespace heddle::embedded

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(heddle::embedded::Step)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(heddle::embedded::Close)
