#pragma once

#include <optional>

#include "actors/queue/leaf.hpp"

namespace heddle {

/// Goes on with a leaf's review until it has a plan or is over. First it sees to the pledges that
/// the leaf's applications have, and then it looks for those that may preempt.
std::optional<Plan> continue_review(const Leaf& leaf, Review& review);

/// Whether the leaf would be within its guarantee with what the tenant needs to start anything.
bool is_entitled(const Leaf& leaf, const Tenant& tenant, const Demand& demand,
                 const Resource& about_to_start = {});

}  // namespace heddle
