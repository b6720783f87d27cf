#pragma once

#include <optional>

#include "actors/queue/leaf.hpp"

namespace heddle {

/// Goes on with a leaf's review until it has a plan or is over. First it sees to the nominations
/// that the leaf's applications have, and then it looks for those that may preempt.
std::optional<Plan> continue_review(const Leaf& leaf, Review& review);

/// The preemption that the application would get, if it gets none only because long work is spared.
std::optional<Plan> plan_but_for_long_work(const Leaf& leaf, const SchedulerApp& app,
                                           TimePoint now);

/// Whether the leaf would be within its guarantee with what the application needs to start
/// anything.
bool is_entitled(const Leaf& leaf, const SchedulerApp& app, const Demand& demand,
                 const Resource& about_to_start = {});

}  // namespace heddle
