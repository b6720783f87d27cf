#pragma once

#include "actors/messages.hpp"

namespace heddle {

/// `ledger` is shared so that it outlives the leaf; the root alone writes it.
LeafHandle spawn_leaf(caf::actor_system& system, RootHandle root,
                      std::shared_ptr<const Ledger> ledger, std::shared_ptr<Leaf> books);

}  // namespace heddle
