#include "actors/queue/preempt/promises.hpp"

#include <ranges>
#include <set>

#include "actors/queue/preempt/victims.hpp"
#include "actors/queue/state/room.hpp"

namespace heddle {
namespace {

bool keeps_promises(const Ledger& ledger, const NodeBook& node) {
  const auto room = Room::unpromised(ledger, node);
  return std::ranges::all_of(node.earmarks, [&](const Earmark& earmark) {
    return !earmark.promised || room.covers(earmark);
  });
}

bool is_owed(const Ledger& ledger, const Pledge& promise) {
  const auto& charge = promise.charge;
  const Balance balance{ledger, charge.partition};
  return !balance.excess(charge.leaf, charge.size) &&
         (promise.kind != Pledge::Kind::guarantee ||
          balance.is_within_guarantee(charge.leaf, charge.size));
}

void drop_task(Ledger& ledger, AppId app, const Placement& placement) {
  if (ledger.terms(app).gang) {
    ledger.drop_pledge(app);
  } else {
    ledger.unearmark(app, placement);
  }
}

/// The latest go first.
bool drop_untenable(Ledger& ledger) {
  bool dropped = false;
  std::vector<AppId> apps;
  for (const auto& [app, pledge] : ledger.pledges()) {
    if (pledge.is_promise()) apps.push_back(app);
  }
  std::set<NodeId> nodes;
  for (const auto app : apps | std::views::reverse) {
    const auto* pledge = ledger.pledge(app);
    for (; pledge != nullptr && !is_owed(ledger, *pledge); pledge = ledger.pledge(app)) {
      drop_task(ledger, app, {pledge->nodes.back()});
      dropped = true;
    }
    if (pledge != nullptr) nodes.insert(pledge->nodes.begin(), pledge->nodes.end());
  }

  for (const auto id : nodes) {
    for (const auto& node = ledger.node(id); !keeps_promises(ledger, node); dropped = true) {
      const auto room = Room::unpromised(ledger, node);
      const auto last = std::ranges::find_if(
          node.earmarks | std::views::reverse,
          [&](const Earmark& each) { return each.promised && !room.covers(each); });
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
    const auto* hold = ledger.find({node, serial});
    const bool is_new = !ledger.terms(hold->app).gang || gangs.insert(hold->app).second;
    if (is_new && !hold->mark->evicted) marked.push_back(victims.with({node, hold}));
  }
  std::ranges::stable_sort(marked, std::greater{}, [&](const Victim& victim) {
    return dearness(ledger, *victim.front().hold);
  });
  return marked;
}

void set_mark(Ledger& ledger, const Victim& victim, std::optional<Mark> mark) {
  for (const auto& member : victim) ledger.mark(member.id(), mark);
}

/// The one that it was marked for, or else another that counts on its room.
std::optional<AppId> rightful_beneficiary(const Ledger& ledger, const Victim& victim) {
  const auto& hold = *victim.front().hold;
  const Balance balance{ledger, hold.partition};
  const auto is_rightful = [&](AppId app) {
    const auto* pledge = ledger.pledge(app);
    return pledge != nullptr && pledge->is_promise() &&
           may_preempt(ledger, balance, pledge->kind, pledge->charge, hold.charge());
  };
  if (is_rightful(hold.mark->beneficiary)) return hold.mark->beneficiary;
  for (const auto& member : victim) {
    for (const auto& earmark : ledger.node(member.node).earmarks) {
      if (is_rightful(earmark.app)) return earmark.app;
    }
  }
  return std::nullopt;
}

bool spare_wronged(Ledger& ledger) {
  bool spared = false;
  for (const auto& victim : marked_victims(ledger)) {
    auto mark = victim.front().hold->mark;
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
  const auto& hold = *victim.front().hold;
  const Balance balance{ledger, hold.partition};
  bool exceeds = false;
  ledger.queues().climb(hold.leaf, [&](QueueId queue) {
    const auto kinds = min_each(hold.size(), ledger.share(queue, hold.partition).promised);
    const auto excess = balance.excess(queue, kinds);
    exceeds = exceeds || (excess && excess->queue == queue);
  });
  return exceeds || std::ranges::any_of(victim, [&](const Resident& member) {
           return !keeps_promises(ledger, ledger.node(member.node));
         });
}

bool spare_needless(Ledger& ledger) {
  bool spared = false;
  for (const auto& victim : marked_victims(ledger)) {
    const auto mark = victim.front().hold->mark;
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
    if (is_long_work(ledger, *victim.front().hold, now)) set_mark(ledger, victim, std::nullopt);
  }
}

}  // namespace heddle
