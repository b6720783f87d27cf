#include "actors/queue/preempt/preemption_plan.hpp"

#include <algorithm>

#include "actors/queue/allocate/fit.hpp"

namespace heddle {
namespace {

void vacate(Room& room, NodeId node, const Victim& victim) {
  for (const auto& member : victim) {
    if (member.node == node) room.vacate(*member.hold);
  }
}

/// The node's room, were it rid of all tasks that started after that grant.
Room without_younger(const Ledger& ledger, const NodeBook& node, std::uint64_t serial) {
  auto room = Room::unbooked(ledger, node);
  for (const auto& hold : node.holds) {
    if (hold.serial > serial) room.vacate(hold);
  }
  return room;
}

bool waits_for_older_tasks(const Ledger& ledger, const Pledge& hold) {
  return std::ranges::any_of(hold.nodes, [&](NodeId id) {
    const auto& node = ledger.node(id);
    auto room = without_younger(ledger, node, hold.since);
    for (const auto& earmark : node.earmarks) {
      if (earmark.promised) continue;
      room.set_aside(earmark);
      if (!room.covers(earmark)) return true;
    }
    return false;
  });
}

}  // namespace

Takeover::Takeover(const Ledger& ledger, const Suit& suit, const Victims& victims)
    : ledger_{&ledger}, suit_{&suit}, victims_{&victims}, balance_{ledger, suit.charge.partition} {
  balance_.add(suit.charge.leaf, suit.about_to_start);
}

bool Takeover::claim(std::int64_t tasks) {
  const auto& charge = suit_->charge;
  balance_.add(charge.leaf, charge.size * tasks);
  const bool by_guarantee = suit_->kind == Pledge::Kind::guarantee;
  if (by_guarantee && !balance_.is_within_guarantee(charge.leaf, charge.size)) return false;
  return make_headroom();
}

bool Takeover::make_headroom() {
  while (const auto excess = balance_.excess(suit_->charge.leaf, suit_->charge.size)) {
    if (!anywhere_) {
      anywhere_.emplace();
      for (NodeId id = 0; id < ledger_->nodes().size(); ++id) {
        if (ledger_->node(id).takes_offers())
          std::ranges::copy(candidates_on(id), std::back_inserter(*anywhere_));
      }
      std::ranges::sort(*anywhere_, std::greater{},
                        [this](Resident each) { return dearness(*ledger_, *each.hold); });
    }
    const auto found = std::find_if(anywhere_->rbegin(), anywhere_->rend(), [&](Resident each) {
      auto trial = balance_;
      return !taken_.contains(each.hold->serial) &&
             is_under(ledger_->queues(), each.hold->leaf, excess->queue) &&
             !min_each(each.hold->size(), excess->amount).is_zero() &&
             afford(trial, victims_->with(each));
    });
    if (found == anywhere_->rend()) return false;
    take(victims_->with(*found));
    anywhere_->erase(found.base() - 1);
  }
  return true;
}

std::optional<Takeover::Bid> Takeover::bid(NodeId id) const {
  auto candidates = candidates_on(id);
  if (room_on(id).fits(suit_->charge.size, suit_->wishes)) {
    return may_use_kept_room(id, candidates) ? std::optional{Bid{id}} : std::nullopt;
  }
  if (auto found = make_room(id, candidates)) return found;
  // Small victims may use up what their queue can spare, where a large one would have done.
  const auto& calculator = ledger_->calculator();
  std::ranges::stable_sort(candidates, [&](Resident a, Resident b) {
    return calculator.less(b.hold->size(), a.hold->size());
  });
  return make_room(id, candidates);
}

std::optional<Takeover::Bid> Takeover::make_room(NodeId id,
                                                 const std::vector<Resident>& candidates) const {
  if (candidates.empty()) return std::nullopt;
  const auto fits = [this](const Room& room) {
    return room.fits(suit_->charge.size, suit_->wishes);
  };
  Bid bid{id};
  auto room = room_on(id);
  auto balance = balance_;
  std::set<AppId> gangs;
  for (auto next = candidates.begin(); !fits(room); ++next) {
    if (next == candidates.end()) return std::nullopt;
    if (!would_help(room, *next)) continue;
    if (ledger_->terms(next->hold->app).gang && !gangs.insert(next->hold->app).second) continue;
    auto victim = victims_->with(*next);
    if (!afford(balance, victim)) continue;
    vacate(room, id, victim);
    bid.victims.push_back(std::move(victim));
  }

  // The last may have made some of the others needless.
  for (auto at = bid.victims.size(); at-- > 0;) {
    auto without = room;
    for (const auto& member : bid.victims[at]) {
      if (member.node == id) without.occupy(*member.hold);
    }
    if (!fits(without)) continue;
    room = std::move(without);
    bid.victims.erase(bid.victims.begin() + static_cast<std::ptrdiff_t>(at));
  }
  return bid;
}

bool Takeover::would_help(const Room& room, Resident resident) const {
  auto lack = lacking(*ledger_, suit_->charge.size, room.most(suit_->wishes));
  const auto& devices = ledger_->node(resident.node).devices;
  const auto suits = [&](const DeviceShare& share) {
    return devices.would_suit(share, suit_->wishes);
  };
  const auto& held = resident.hold->devices;
  if (!held.empty() && std::ranges::none_of(held, suits)) lack[lane::gpu] = 0;
  return !min_each(lack, resident.hold->size()).is_zero();
}

// Where a borrower could be killed for its room, it is better to let it live and use what is kept.
bool Takeover::may_use_kept_room(NodeId id, const std::vector<Resident>& candidates) const {
  const auto& node = ledger_->node(id);
  const auto* hold = ledger_->gang_hold();
  const bool reservation_yields =
      !node.reservation || yields(*node.reservation, node.reservation->size, [&] {
        return !without_younger(*ledger_, node, node.reservation->since)
                    .fits(node.reservation->size, node.devices.aside_wishes());
      });
  const bool hold_yields = std::ranges::all_of(node.earmarks, &Earmark::promised) ||
                           yields(hold->charge, hold->whole(), [&] {
                             if (!hold_waits_for_older_)
                               hold_waits_for_older_ = waits_for_older_tasks(*ledger_, *hold);
                             return *hold_waits_for_older_;
                           });
  if (reservation_yields && hold_yields) return true;

  const auto changed = changed_.find(id);
  const bool is_changed = changed != changed_.end();
  const auto open = Room::open(*ledger_, node, {reservation_yields, hold_yields})
                        .capacity(suit_->charge.size, suit_->wishes);
  if (open > (is_changed ? changed->second.placed : 0)) return true;
  if (is_changed && changed->second.has_victims) return true;
  if (std::ranges::any_of(node.holds, [](const Hold& each) { return each.mark.has_value(); }))
    return true;
  return std::ranges::any_of(candidates, [this](Resident each) {
    auto trial = balance_;
    return afford(trial, victims_->with(each));
  });
}

// Room is not kept for what would be preempted at once. Nor does a borrower keep it from its owner
// behind a task of days; but once the tasks that it first met are gone it does, or it would starve.
bool Takeover::yields(const Charge& keeper, const Resource& whole,
                      auto waits_for_older_tasks) const {
  const auto& charge = suit_->charge;
  if (keeper.app == charge.app || may_preempt(*ledger_, balance_, suit_->kind, charge, keeper))
    return true;
  if (suit_->kind != Pledge::Kind::guarantee) return false;
  auto started = balance_;
  started.add(keeper.leaf, whole);
  return ledger_->queues()[keeper.leaf].config->preemptible &&
         balance_.is_owed(charge.leaf, charge.size, keeper.leaf) &&
         !started.is_owed(keeper.leaf, keeper.size, charge.leaf) && waits_for_older_tasks();
}

void Takeover::accept(const Bid& bid) {
  for (const auto& victim : bid.victims) take(victim);
  auto& changed = change(bid.node);
  ++changed.placed;
  placements_.push_back({bid.node, changed.room.take(suit_->charge.size, suit_->wishes)});
}

void Takeover::take(const Victim& victim) {
  const auto loser = victim.front().hold->charge();
  balance_.remove(loser.leaf, size_of(victim));
  losers_.try_emplace(loser.app, loser);
  for (const auto& member : victim) {
    auto& changed = change(member.node);
    changed.room.vacate(*member.hold);
    changed.has_victims = true;
    taken_.insert(member.hold->serial);
    taken_in_order_.push_back(member.id());
  }
}

bool Takeover::is_fair() const {
  return std::ranges::all_of(losers_, [this](const auto& entry) {
    return may_preempt(*ledger_, balance_, suit_->kind, suit_->charge, entry.second);
  });
}

bool Takeover::afford(Balance& balance, const Victim& victim) const {
  const auto loser = victim.front().hold->charge();
  balance.remove(loser.leaf, size_of(victim));
  if (may_preempt(*ledger_, balance, suit_->kind, suit_->charge, loser)) return true;
  balance.add(loser.leaf, size_of(victim));
  return false;
}

std::vector<Resident> Takeover::candidates_on(NodeId id) const {
  const bool own_queue = suit_->kind == Pledge::Kind::priority;
  std::vector<Resident> candidates;
  for (const auto& hold : ledger_->node(id).holds) {
    if (hold.mark || hold.tenure.master || (hold.leaf == suit_->charge.leaf) != own_queue) continue;
    if (suit_->spares_long_work && is_long_work(*ledger_, hold, suit_->now)) continue;
    if (!taken_.contains(hold.serial)) candidates.push_back({id, &hold});
  }
  std::ranges::sort(candidates, {}, [this](Resident each) {
    return std::pair{ledger_->terms(each.hold->app).gang, dearness(*ledger_, *each.hold)};
  });
  return candidates;
}

Room Takeover::room_on(NodeId id) const {
  const auto found = changed_.find(id);
  return found == changed_.end() ? Room::unpromised(*ledger_, ledger_->node(id))
                                 : found->second.room;
}

Takeover::Changed& Takeover::change(NodeId id) {
  return changed_.try_emplace(id, Changed{room_on(id)}).first->second;
}

}  // namespace heddle
