#pragma once

#include <optional>

#include "actors/queue/allocate/blocked_headroom.hpp"
#include "actors/queue/leaf.hpp"

namespace heddle {

/// What a gang makes of an offer that has reached it. One node is of no use to it, so the offer is
/// its turn to look at all of them: it starts if it can, or else takes the cluster's one hold.
std::optional<Plan> offer_to_gang(const Leaf& leaf, const SchedulerApp& app,
                                  const Allocator& allocator);

/// For a gang that has passed: keeps what it lacks of any limit from those behind it.
void block_for_gang(const Leaf& leaf, const SchedulerApp& app, const Allocator& allocator,
                    BlockedApps& blocked);

}  // namespace heddle
