#pragma once

#include <optional>
#include <string>

#include "actors/queue/state/scheduler_app.hpp"
#include "heddle/error.hpp"

// How many applications a leaf takes in, and how many of those it lets run.
namespace heddle {

/// Why the leaf takes no further application from this user, if it does not.
std::optional<Error> application_limit_reached(const Ledger& ledger, QueueId leaf, const User* user,
                                               const std::string& name);

/// YARN keeps application masters from filling a queue, where they would wait for ever.
struct MasterLimits {
  Resource leaf;
  Resource user;
};

/// `seen` is the limit that the leaf last had in an offer or a refresh.
MasterLimits master_limits(const Ledger& ledger, QueueId leaf, const SchedulerApp& app,
                           const Resource& seen, std::int64_t active_users);

}  // namespace heddle
