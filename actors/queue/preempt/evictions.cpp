#include "actors/queue/preempt/evictions.hpp"

#include <set>

#include "actors/queue/state/room.hpp"

namespace heddle {
namespace {

/// How many of the node's promises this room would keep, taking them in their order.
int promises_kept(const SchedulerNode& node, Room room) {
  int kept = 0;
  for (const auto& slot : node.nominated) {
    if (!slot.promised) continue;
    room.set_aside(slot);
    if (!room.covers(slot)) break;
    ++kept;
  }
  return kept;
}

class EvictionList {
 public:
  EvictionList(const Ledger& ledger, TimePoint now) : ledger_{ledger}, now_{now} {
    std::set<NodeId> nodes;
    for (const auto& [serial, node] : ledger.marked()) {
      const auto& allocation = *ledger.find({node, serial});
      const auto beneficiary = allocation.mark.value().beneficiary;
      if (is_due(allocation)) {
        nodes.insert(node);
      } else if (ledger.info(beneficiary).gang) {
        unready_gangs_.insert(beneficiary);
      }
    }
    for (const auto id : nodes) weigh(ledger.node(id));
  }

  bool calls_for(const Allocation& allocation) const {
    const auto& mark = allocation.mark.value();
    if (mark.evicted || !is_due(allocation) || unready_gangs_.contains(mark.beneficiary))
      return false;
    if (!ledger_.info(allocation.app).gang) return !can_wait_.contains(allocation.serial);
    return in_the_way_.contains(allocation.app) || !partly_waiting_.contains(allocation.app);
  }

 private:
  bool is_due(const Allocation& allocation) const {
    return allocation.mark && allocation.mark->due <= now_;
  }

  void weigh(const SchedulerNode& node) {
    if (std::ranges::none_of(node.nominated, &NominatedSlot::promised)) return;
    auto room = Room::unbooked(ledger_, node);
    bool more_to_come = false;
    for (const auto& allocation : node.allocations) {
      if (is_due(allocation)) room.vacate(allocation);
      more_to_come = more_to_come || (allocation.mark && !is_due(allocation));
    }
    const auto kept = promises_kept(node, room);
    for (const auto& allocation : node.allocations) {
      if (!is_due(allocation) || allocation.mark.value().evicted) continue;
      room.occupy(allocation);
      if (more_to_come && promises_kept(node, room) == kept) {
        can_wait_.insert(allocation.serial);
        partly_waiting_.insert(allocation.app);
      } else {
        room.vacate(allocation);
        in_the_way_.insert(allocation.app);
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
  const EvictionList list{ledger, now};
  std::vector<GrantId> due;
  for (const auto& [serial, node] : ledger.marked()) {
    if (list.calls_for(*ledger.find({node, serial}))) due.push_back({node, serial});
  }
  return due;
}

}  // namespace heddle
