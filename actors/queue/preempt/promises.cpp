#include "actors/queue/preempt/promises.hpp"

#include <ranges>
#include <set>

#include "actors/queue/preempt/victims.hpp"
#include "actors/queue/state/room.hpp"

namespace heddle {
namespace {

bool keeps_promises(const Ledger& ledger, const SchedulerNode& node) {
  const auto room = Room::unpromised(ledger, node);
  return std::ranges::all_of(node.nominated, [&](const NominatedSlot& slot) {
    return !slot.promised || room.covers(slot);
  });
}

bool is_owed(const Ledger& ledger, const Nomination& promise) {
  const auto& charge = promise.charge;
  const Balance balance{ledger, charge.partition};
  return !balance.excess(charge.leaf, charge.size) &&
         (promise.kind != Nomination::Kind::guarantee ||
          balance.is_within_guarantee(charge.leaf, charge.size));
}

void drop_task(Ledger& ledger, AppId app, const Placement& placement) {
  if (ledger.info(app).gang) {
    ledger.drop_nomination(app);
  } else {
    ledger.remove_slot(app, placement);
  }
}

/// The latest go first.
bool drop_untenable(Ledger& ledger) {
  bool dropped = false;
  std::vector<AppId> apps;
  for (const auto& [app, nomination] : ledger.nominations()) {
    if (nomination.is_promise()) apps.push_back(app);
  }
  std::set<NodeId> nodes;
  for (const auto app : apps | std::views::reverse) {
    const auto* nomination = ledger.nomination(app);
    for (; nomination != nullptr && !is_owed(ledger, *nomination);
         nomination = ledger.nomination(app)) {
      drop_task(ledger, app, {nomination->nodes.back()});
      dropped = true;
    }
    if (nomination != nullptr) nodes.insert(nomination->nodes.begin(), nomination->nodes.end());
  }

  for (const auto id : nodes) {
    for (const auto& node = ledger.node(id); !keeps_promises(ledger, node); dropped = true) {
      const auto room = Room::unpromised(ledger, node);
      const auto last = std::ranges::find_if(
          node.nominated | std::views::reverse,
          [&](const NominatedSlot& each) { return each.promised && !room.covers(each); });
      drop_task(ledger, last->app, {id, last->devices});
    }
  }
  return dropped;
}

/// Those that can still be spared, the dearest first.
std::vector<Victim> marked_victims(const Ledger& ledger) {
  const Victims victims{ledger};
  std::vector<Victim> marked;
  std::set<AppId> gangs;
  for (const auto& [serial, node] : ledger.marked()) {
    const auto* allocation = ledger.find({node, serial});
    const bool is_new = !ledger.info(allocation->app).gang || gangs.insert(allocation->app).second;
    if (is_new && !allocation->mark->evicted) marked.push_back(victims.with({node, allocation}));
  }
  std::ranges::stable_sort(marked, std::greater{}, [&](const Victim& victim) {
    return victim_cost(ledger, *victim.front().allocation);
  });
  return marked;
}

void set_mark(Ledger& ledger, const Victim& victim, std::optional<Mark> mark) {
  for (const auto& member : victim) ledger.mark(member.id(), mark);
}

/// The one that it was marked for, or else another that counts on its room.
std::optional<AppId> rightful_beneficiary(const Ledger& ledger, const Victim& victim) {
  const auto& allocation = *victim.front().allocation;
  const Balance balance{ledger, allocation.partition};
  const auto is_rightful = [&](AppId app) {
    const auto* nomination = ledger.nomination(app);
    return nomination != nullptr && nomination->is_promise() &&
           may_preempt(ledger, balance, nomination->kind, nomination->charge, allocation.charge());
  };
  if (is_rightful(allocation.mark->beneficiary)) return allocation.mark->beneficiary;
  for (const auto& member : victim) {
    for (const auto& slot : ledger.node(member.node).nominated) {
      if (is_rightful(slot.app)) return slot.app;
    }
  }
  return std::nullopt;
}

bool spare_wronged(Ledger& ledger) {
  bool spared = false;
  for (const auto& victim : marked_victims(ledger)) {
    auto mark = victim.front().allocation->mark;
    if (const auto beneficiary = rightful_beneficiary(ledger, victim)) {
      mark->beneficiary = *beneficiary;
    } else {
      mark.reset();
      spared = true;
    }
    set_mark(ledger, victim, mark);
  }
  return spared;
}

/// For a victim whose mark has been taken off: whether some promise then fails.
bool is_in_the_way(const Ledger& ledger, const Victim& victim) {
  const auto& allocation = *victim.front().allocation;
  const Balance balance{ledger, allocation.partition};
  bool exceeds = false;
  ledger.queues().climb(allocation.leaf, [&](QueueId queue) {
    const auto kinds =
        min_each(allocation.size(), ledger.share(queue, allocation.partition).promised);
    const auto excess = balance.excess(queue, kinds);
    exceeds = exceeds || (excess && excess->queue == queue);
  });
  return exceeds || std::ranges::any_of(victim, [&](const RunningTask& member) {
           return !keeps_promises(ledger, ledger.node(member.node));
         });
}

bool spare_needless(Ledger& ledger) {
  bool spared = false;
  for (const auto& victim : marked_victims(ledger)) {
    const auto mark = victim.front().allocation->mark;
    set_mark(ledger, victim, std::nullopt);
    if (is_in_the_way(ledger, victim)) {
      set_mark(ledger, victim, mark);
    } else {
      spared = true;
    }
  }
  return spared;
}

}  // namespace

bool reconcile_promises(Ledger& ledger) {
  bool dropped_any = false;
  for (bool changed = true; changed;) {
    const bool dropped = drop_untenable(ledger);
    dropped_any = dropped_any || dropped;
    // A needless victim may be all that makes another seem unfair, so those go first.
    changed = spare_needless(ledger) || spare_wronged(ledger) || dropped;
  }
  return dropped_any;
}

void spare_long_work(Ledger& ledger, TimePoint now) {
  for (const auto& victim : marked_victims(ledger)) {
    if (is_long_work(ledger, *victim.front().allocation, now))
      set_mark(ledger, victim, std::nullopt);
  }
}

}  // namespace heddle
