#include "actors/queue/preempt/victims.hpp"

namespace heddle {

Resource size_of(const Victim& victim) { return victim.front().hold->size() * std::ssize(victim); }

Victim Victims::with(Resident resident) const {
  const auto app = resident.hold->app;
  if (!ledger_.terms(app).gang) return {resident};
  if (gangs_.empty()) {
    for (NodeId id = 0; id < ledger_.nodes().size(); ++id) {
      for (const auto& hold : ledger_.node(id).holds) {
        if (ledger_.terms(hold.app).gang) gangs_[hold.app].push_back({id, &hold});
      }
    }
  }
  return gangs_.at(app);
}

bool may_preempt(const Ledger& ledger, const Balance& balance, Pledge::Kind kind,
                 const Charge& suitor, const Charge& loser) {
  if (!ledger.config().preemption.enabled || suitor.partition != loser.partition) return false;
  const auto& queue = *ledger.queues()[loser.leaf].config;
  if (kind == Pledge::Kind::guarantee) {
    return queue.preemptible && balance.is_fair(suitor.leaf, suitor.size, loser.leaf, loser.size);
  }
  const auto& terms = ledger.terms(loser.app);
  return queue.priority_preemption && suitor.leaf == loser.leaf &&
         terms.priority < ledger.terms(suitor.app).priority &&
         (!terms.gang || balance.keeps_guarantee(loser.leaf, loser.size));
}

bool is_long_work(const Ledger& ledger, const Hold& hold, TimePoint now) {
  return ledger.config().preemption.spares_long_work &&
         now - hold.tenure.started >= limits::long_work && !ledger.terms(hold.app).preemptible;
}

std::pair<int, Seniority> dearness(const Ledger& ledger, const Hold& hold) {
  const bool by_priority = ledger.queues()[hold.leaf].config->priority_preemption;
  return {by_priority ? ledger.terms(hold.app).priority : 0,
          {-hold.tenure.started.time_since_epoch(), -static_cast<std::int64_t>(hold.serial)}};
}

}  // namespace heddle
