#pragma once

#include <optional>

#include "actors/queue/leaf.hpp"
#include "actors/queue/preempt/reviews.hpp"

namespace heddle {

/// Goes on through the leaf's waiting applications, to the next one that may preempt.
std::optional<Plan> next_preemption(const Leaf& leaf, Review& review);

/// The preemption that the application would get, if it gets none only because long work is spared.
std::optional<Plan> plan_but_for_long_work(const Leaf& leaf, const SchedulerApp& app,
                                           TimePoint now);

/// Whether the leaf would be within its guarantee with what the application needs to start a task.
bool is_entitled(const Leaf& leaf, const SchedulerApp& app, const Demand& demand,
                 const Resource& about_to_start = {});

}  // namespace heddle
