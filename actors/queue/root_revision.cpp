// The part of `Root` that changes the terms of a job that it has admitted.

#include <fmt/format.h>

#include "actors/queue/admit/time_limits.hpp"
#include "actors/queue/root.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

/// Zero if no other application is waiting for the node's room.
AppId who_awaits(const SchedulerNode& node, AppId other_than) {
  if (node.reservation && node.reservation->app != other_than) return node.reservation->app;
  for (const auto& slot : node.nominated) {
    if (slot.app != other_than) return slot.app;
  }
  return 0;
}

/// Or a job could be backfilled on a short limit, and then stay.
void refuse_to_delay_others(const Ledger& ledger, AppId app) {
  for (const auto& node : ledger.nodes()) {
    const auto waiting = who_awaits(node, app);
    if (waiting == 0 ||
        std::ranges::find(node.allocations, app, &Allocation::app) == node.allocations.end())
      continue;
    throw Error{
        fmt::format("job {} is waiting for {}, and counts on this job's limit there; an admin can "
                    "still raise it",
                    waiting, node.name())};
  }
}

}  // namespace

Revised Root::revise(AppId app, const Revision& revision, bool privileged, TimePoint now) {
  auto& account = accounts_.at(app);
  Revised revised{app, revision.priority.value_or(ledger_.info(app).priority)};
  if (revision.time_limit) {
    auto& timing =
        revised.timing.emplace(timing_for(ledger_, account.leaf, *revision.time_limit, privileged));
    if (!account.wishes.bitstream.empty()) timing.lifetime.reset();
    const bool extends =
        account.lifetime && (!timing.lifetime || timing.lifetime > account.lifetime);
    if (extends && !privileged) refuse_to_delay_others(ledger_, app);

    account.lifetime = timing.lifetime;
    ledger_.retime(app, timing.lifetime, now);
    time_gang_hold();
  }
  ledger_.set_priority(app, revised.priority);
  offers_.on_demand();
  reviews_.on_demand();
  return revised;
}

}  // namespace heddle
