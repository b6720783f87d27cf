#include "actors/queue/preempt/notices.hpp"

#include <fmt/core.h>

#include "actors/queue/preempt/evictions.hpp"

namespace heddle {
namespace {

std::string reason_for(const Ledger& ledger, AppId beneficiary) {
  const auto& nomination = *ledger.nomination(beneficiary);
  const auto& user = ledger.info(beneficiary).user;
  const auto& queue = ledger.queues()[nomination.charge.leaf].path();
  if (nomination.kind == Nomination::Kind::priority)
    return fmt::format("job {} of {}, which has a higher priority in {}", beneficiary, user, queue);
  return fmt::format("job {} of {}, as queue {} was below its guarantee", beneficiary, user, queue);
}

}  // namespace

const Notices::Given& Notices::warn(const Ledger& ledger, GrantId id, auto reason, TimePoint now,
                                    Events& events) {
  if (const auto found = given_.find(id.serial); found != given_.end()) return found->second;
  const auto& allocation = *ledger.find(id);
  const auto& config = ledger.config().preemption;
  const auto own = ledger.info(allocation.app).grace;
  const auto grace = own ? std::min(*own, config.maximum_grace) : config.grace;
  events.emplace_back(allocation.app,
                      Warned{id, allocation.number, grace, !ledger.follows_yarn(), reason()});
  return given_[id.serial] = {id.node, now, now + grace};
}

void Notices::lift(const Ledger& ledger, auto is_over, Events& events) {
  std::erase_if(given_, [&](const auto& entry) {
    const GrantId id{entry.second.node, entry.first};
    const auto* allocation = ledger.find(id);
    if (allocation == nullptr) return true;
    if (!is_over(*allocation, entry.second)) return false;
    events.emplace_back(allocation->app, Spared{id});
    return true;
  });
}

Notices::Events Notices::follow_marks(Ledger& ledger, TimePoint now) {
  Events events;
  next_due_ = never;
  const auto is_spared = [&](const Allocation& allocation, const Given& given) {
    if (allocation.mark) return false;
    // Once one member has left, a gang stops all that are spared, and they may be saving their
    // work.
    if (!ledger.info(allocation.app).gang || given.due <= now) return true;
    next_due_ = std::min(next_due_, given.due);
    return false;
  };
  lift(ledger, is_spared, events);
  for (const auto& [serial, node] : ledger.marked()) {
    const GrantId id{node, serial};
    const auto& allocation = *ledger.find(id);
    auto mark = allocation.mark.value();
    if (mark.evicted) continue;
    const auto reason = [&] { return reason_for(ledger, mark.beneficiary); };
    mark.due = warn(ledger, id, reason, now, events).due;
    if (mark.due > now) next_due_ = std::min(next_due_, mark.due);
    ledger.mark(id, mark);
  }
  for (const auto id : due_evictions(ledger, now)) {
    const auto& allocation = *ledger.find(id);
    auto mark = allocation.mark.value();
    mark.evicted = true;
    events.emplace_back(allocation.app, Evicted{id, reason_for(ledger, mark.beneficiary)});
    ledger.mark(id, mark);
  }
  return events;
}

Notices::Events Notices::follow_round(const Ledger& ledger, std::span<const GrantId> selected,
                                      const std::string& reason, TimePoint now) {
  Events events;
  for (const auto id : selected) {
    const bool was_warned = given_.contains(id.serial);
    const auto& given = warn(ledger, id, [&] { return reason; }, now, events);
    if (was_warned && given.due <= now)
      events.emplace_back(ledger.find(id)->app, Evicted{id, reason});
  }
  const auto is_stale = [now](const Allocation&, const Given& given) {
    return now - given.at > 2 * (given.due - given.at);
  };
  lift(ledger, is_stale, events);
  return events;
}

}  // namespace heddle
