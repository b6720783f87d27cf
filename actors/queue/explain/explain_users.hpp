#pragma once

#include "actors/queue/leaf.hpp"

// The reasons for waiting that lie with a job's user.
namespace heddle {

/// Nothing, unless the queue's maximum_per_user leaves no room for the demand.
std::optional<Reason> explain_user_maximum(const Leaf& leaf, const SchedulerApp& app,
                                           const Demand& demand);

/// The end of a sentence, if it is for its user's sake that the job `ahead` goes first.
std::optional<std::string> why_ahead(const Leaf& leaf, AppId ahead, const SchedulerApp& app);

}  // namespace heddle
