#include "actors/queue/preempt/evictions.hpp"

#include <set>

#include "actors/queue/state/room.hpp"

namespace heddle {
namespace {

/// How many of the node's promises this room would keep, taking them in their order.
int promises_kept(const NodeBook& node, Room room) {
  int kept = 0;
  for (const auto& earmark : node.earmarks) {
    if (!earmark.promised) continue;
    room.set_aside(earmark);
    if (!room.covers(earmark)) break;
    ++kept;
  }
  return kept;
}

class Docket {
 public:
  Docket(const Ledger& ledger, TimePoint now) : ledger_{ledger}, now_{now} {
    std::set<NodeId> nodes;
    for (const auto& [serial, node] : ledger.marked()) {
      const auto& hold = *ledger.find({node, serial});
      const auto beneficiary = hold.mark.value().beneficiary;
      if (is_due(hold)) {
        nodes.insert(node);
      } else if (ledger.terms(beneficiary).gang) {
        unready_gangs_.insert(beneficiary);
      }
    }
    for (const auto id : nodes) weigh(ledger.node(id));
  }

  bool calls_for(const Hold& hold) const {
    const auto& mark = hold.mark.value();
    if (mark.evicted || !is_due(hold) || unready_gangs_.contains(mark.beneficiary)) return false;
    if (!ledger_.terms(hold.app).gang) return !can_wait_.contains(hold.serial);
    return in_the_way_.contains(hold.app) || !partly_waiting_.contains(hold.app);
  }

 private:
  bool is_due(const Hold& hold) const { return hold.mark && hold.mark->due <= now_; }

  void weigh(const NodeBook& node) {
    if (std::ranges::none_of(node.earmarks, &Earmark::promised)) return;
    auto room = Room::unbooked(ledger_, node);
    bool more_to_come = false;
    for (const auto& hold : node.holds) {
      if (is_due(hold)) room.vacate(hold);
      more_to_come = more_to_come || (hold.mark && !is_due(hold));
    }
    const auto kept = promises_kept(node, room);
    for (const auto& hold : node.holds) {
      if (!is_due(hold) || hold.mark.value().evicted) continue;
      room.occupy(hold);
      if (more_to_come && promises_kept(node, room) == kept) {
        can_wait_.insert(hold.serial);
        partly_waiting_.insert(hold.app);
      } else {
        room.vacate(hold);
        in_the_way_.insert(hold.app);
      }
    }
  }

  const Ledger& ledger_;
  TimePoint now_;
  std::set<AppId> unready_gangs_;  ///< Beneficiaries, which need all their room at once.
  std::set<std::uint64_t> can_wait_;
  // A gang is killed whole, if any member is in the way.
  std::set<AppId> partly_waiting_;
  std::set<AppId> in_the_way_;
};

}  // namespace

std::vector<GrantId> due_evictions(const Ledger& ledger, TimePoint now) {
  const Docket docket{ledger, now};
  std::vector<GrantId> due;
  for (const auto& [serial, node] : ledger.marked()) {
    if (docket.calls_for(*ledger.find({node, serial}))) due.push_back({node, serial});
  }
  return due;
}

}  // namespace heddle
