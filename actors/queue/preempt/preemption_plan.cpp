#include "actors/queue/preempt/preemption_plan.hpp"

#include <algorithm>

#include "actors/queue/allocate/fit.hpp"

namespace heddle {
namespace {

void vacate(Room& room, NodeId node, const Victim& victim) {
  for (const auto& member : victim) {
    if (member.node == node) room.vacate(*member.allocation);
  }
}

/// The node's room, were it rid of all tasks that started after that grant.
Room without_younger(const Ledger& ledger, const SchedulerNode& node, std::uint64_t serial) {
  auto room = Room::unbooked(ledger, node);
  for (const auto& allocation : node.allocations) {
    if (allocation.serial > serial) room.vacate(allocation);
  }
  return room;
}

bool waits_for_older_tasks(const Ledger& ledger, const Nomination& hold) {
  return std::ranges::any_of(hold.nodes, [&](NodeId id) {
    const auto& node = ledger.node(id);
    auto room = without_younger(ledger, node, hold.since);
    for (const auto& slot : node.nominated) {
      if (slot.promised) continue;
      room.set_aside(slot);
      if (!room.covers(slot)) return true;
    }
    return false;
  });
}

}  // namespace

PreemptionPlan::PreemptionPlan(const Ledger& ledger, const PreemptionRequest& request,
                               const Victims& victims)
    : ledger_{&ledger},
      request_{&request},
      victims_{&victims},
      balance_{ledger, request.charge.partition} {
  balance_.add(request.charge.leaf, request.about_to_start);
}

bool PreemptionPlan::add_tasks(std::int64_t tasks) {
  const auto& charge = request_->charge;
  balance_.add(charge.leaf, charge.size * tasks);
  const bool by_guarantee = request_->kind == Nomination::Kind::guarantee;
  if (by_guarantee && !balance_.is_within_guarantee(charge.leaf, charge.size)) return false;
  return make_headroom();
}

bool PreemptionPlan::make_headroom() {
  while (const auto excess = balance_.excess(request_->charge.leaf, request_->charge.size)) {
    if (!anywhere_) {
      anywhere_.emplace();
      for (NodeId id = 0; id < ledger_->nodes().size(); ++id) {
        if (ledger_->node(id).takes_offers())
          std::ranges::copy(candidates_on(id), std::back_inserter(*anywhere_));
      }
      std::ranges::sort(*anywhere_, std::greater{}, [this](RunningTask each) {
        return victim_cost(*ledger_, *each.allocation);
      });
    }
    const auto found = std::find_if(anywhere_->rbegin(), anywhere_->rend(), [&](RunningTask each) {
      auto trial = balance_;
      return !taken_.contains(each.allocation->serial) &&
             is_under(ledger_->queues(), each.allocation->leaf, excess->queue) &&
             !min_each(each.allocation->size(), excess->amount).is_zero() &&
             afford(trial, victims_->with(each));
    });
    if (found == anywhere_->rend()) return false;
    take(victims_->with(*found));
    anywhere_->erase(found.base() - 1);
  }
  return true;
}

std::optional<PreemptionPlan::Option> PreemptionPlan::option_on(NodeId id) const {
  auto candidates = candidates_on(id);
  if (room_on(id).fits(request_->charge.size, request_->wishes)) {
    return may_use_kept_room(id, candidates) ? std::optional{Option{id}} : std::nullopt;
  }
  if (auto found = make_room(id, candidates)) return found;
  // Small victims may use up what their queue can spare, where a large one would have done.
  const auto& calculator = ledger_->calculator();
  std::ranges::stable_sort(candidates, [&](RunningTask a, RunningTask b) {
    return calculator.less(b.allocation->size(), a.allocation->size());
  });
  return make_room(id, candidates);
}

std::optional<PreemptionPlan::Option> PreemptionPlan::make_room(
    NodeId id, const std::vector<RunningTask>& candidates) const {
  if (candidates.empty()) return std::nullopt;
  const auto fits = [this](const Room& room) {
    return room.fits(request_->charge.size, request_->wishes);
  };
  Option option{id};
  auto room = room_on(id);
  auto balance = balance_;
  std::set<AppId> gangs;
  for (auto next = candidates.begin(); !fits(room); ++next) {
    if (next == candidates.end()) return std::nullopt;
    if (!would_help(room, *next)) continue;
    if (ledger_->info(next->allocation->app).gang && !gangs.insert(next->allocation->app).second)
      continue;
    auto victim = victims_->with(*next);
    if (!afford(balance, victim)) continue;
    vacate(room, id, victim);
    option.victims.push_back(std::move(victim));
  }

  // The last may have made some of the others needless.
  for (auto at = option.victims.size(); at-- > 0;) {
    auto without = room;
    for (const auto& member : option.victims[at]) {
      if (member.node == id) without.occupy(*member.allocation);
    }
    if (!fits(without)) continue;
    room = std::move(without);
    option.victims.erase(option.victims.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return option;
}

bool PreemptionPlan::would_help(const Room& room, RunningTask task) const {
  auto lack = lacking(*ledger_, request_->charge.size, room.most(request_->wishes));
  const auto& devices = ledger_->node(task.node).devices;
  const auto suits = [&](const DeviceShare& share) {
    return devices.would_suit(share, request_->wishes);
  };
  const auto& held = task.allocation->devices;
  if (!held.empty() && std::ranges::none_of(held, suits)) lack[lane::gpu] = 0;
  return !min_each(lack, task.allocation->size()).is_zero();
}

// Where a borrower could be killed for its room, it is better to let it live and use what is kept.
bool PreemptionPlan::may_use_kept_room(NodeId id,
                                       const std::vector<RunningTask>& candidates) const {
  const auto& node = ledger_->node(id);
  const auto* hold = ledger_->gang_hold();
  const bool reservation_yields =
      !node.reservation || yields(*node.reservation, node.reservation->size, [&] {
        return !without_younger(*ledger_, node, node.reservation->since)
                    .fits(node.reservation->size, node.devices.aside_wishes());
      });
  const bool hold_yields = std::ranges::all_of(node.nominated, &NominatedSlot::promised) ||
                           yields(hold->charge, hold->whole(), [&] {
                             if (!hold_waits_for_older_)
                               hold_waits_for_older_ = waits_for_older_tasks(*ledger_, *hold);
                             return *hold_waits_for_older_;
                           });
  if (reservation_yields && hold_yields) return true;

  const auto changed = changed_.find(id);
  const bool is_changed = changed != changed_.end();
  const auto open = Room::open(*ledger_, node, {reservation_yields, hold_yields})
                        .capacity(request_->charge.size, request_->wishes);
  if (open > (is_changed ? changed->second.placed : 0)) return true;
  if (is_changed && changed->second.has_victims) return true;
  if (std::ranges::any_of(node.allocations,
                          [](const Allocation& each) { return each.mark.has_value(); }))
    return true;
  return std::ranges::any_of(candidates, [this](RunningTask each) {
    auto trial = balance_;
    return afford(trial, victims_->with(each));
  });
}

// Room is not kept for what would be preempted at once. Nor does a borrower keep it from its owner
// behind a task of days; but once the tasks that it first met are gone it does, or it would starve.
bool PreemptionPlan::yields(const Charge& keeper, const Resource& whole,
                            auto waits_for_older_tasks) const {
  const auto& charge = request_->charge;
  if (keeper.app == charge.app || may_preempt(*ledger_, balance_, request_->kind, charge, keeper))
    return true;
  if (request_->kind != Nomination::Kind::guarantee) return false;
  auto started = balance_;
  started.add(keeper.leaf, whole);
  return ledger_->queues()[keeper.leaf].config->preemptible &&
         balance_.is_owed(charge.leaf, charge.size, keeper.leaf) &&
         !started.is_owed(keeper.leaf, keeper.size, charge.leaf) && waits_for_older_tasks();
}

void PreemptionPlan::accept(const Option& option) {
  for (const auto& victim : option.victims) take(victim);
  auto& changed = change(option.node);
  ++changed.placed;
  placements_.push_back({option.node, changed.room.take(request_->charge.size, request_->wishes)});
}

void PreemptionPlan::take(const Victim& victim) {
  const auto loser = victim.front().allocation->charge();
  balance_.remove(loser.leaf, size_of(victim));
  losers_.try_emplace(loser.app, loser);
  for (const auto& member : victim) {
    auto& changed = change(member.node);
    changed.room.vacate(*member.allocation);
    changed.has_victims = true;
    taken_.insert(member.allocation->serial);
    taken_in_order_.push_back(member.id());
  }
}

bool PreemptionPlan::is_fair() const {
  return std::ranges::all_of(losers_, [this](const auto& entry) {
    return may_preempt(*ledger_, balance_, request_->kind, request_->charge, entry.second);
  });
}

bool PreemptionPlan::afford(Balance& balance, const Victim& victim) const {
  const auto loser = victim.front().allocation->charge();
  balance.remove(loser.leaf, size_of(victim));
  if (may_preempt(*ledger_, balance, request_->kind, request_->charge, loser)) return true;
  balance.add(loser.leaf, size_of(victim));
  return false;
}

std::vector<RunningTask> PreemptionPlan::candidates_on(NodeId id) const {
  const bool own_queue = request_->kind == Nomination::Kind::priority;
  std::vector<RunningTask> candidates;
  for (const auto& allocation : ledger_->node(id).allocations) {
    if (allocation.mark || allocation.run.master ||
        (allocation.leaf == request_->charge.leaf) != own_queue)
      continue;
    if (request_->spares_long_work && is_long_work(*ledger_, allocation, request_->now)) continue;
    if (!taken_.contains(allocation.serial)) candidates.push_back({id, &allocation});
  }
  std::ranges::sort(candidates, {}, [this](RunningTask each) {
    return std::pair{ledger_->info(each.allocation->app).gang,
                     victim_cost(*ledger_, *each.allocation)};
  });
  return candidates;
}

Room PreemptionPlan::room_on(NodeId id) const {
  const auto found = changed_.find(id);
  return found == changed_.end() ? Room::unpromised(*ledger_, ledger_->node(id))
                                 : found->second.room;
}

PreemptionPlan::Changed& PreemptionPlan::change(NodeId id) {
  return changed_.try_emplace(id, Changed{room_on(id)}).first->second;
}

}  // namespace heddle
