#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "actors/queue/preempt/victim_selector.hpp"
#include "actors/queue/preempt/victims.hpp"

namespace heddle {

/// A preemption in the making: the victims and placements so far, and the cluster as it would be
/// after them. It changes nothing, and is copied to try out alternatives.
class Takeover {
 public:
  /// What it would take to place one more task on a node.
  struct Bid {
    NodeId node = 0;
    std::vector<Victim> victims;
  };

  Takeover(const Ledger& ledger, const Suit& suit, const Victims& victims);

  /// Charges further tasks to the suitor's queue, and takes victims if a maximum calls for them.
  /// Returns whether the queue may have them.
  bool claim(std::int64_t tasks);
  std::optional<Bid> bid(NodeId id) const;
  void accept(const Bid& bid);
  /// Whether later steps have left the earlier victims fairly chosen.
  bool is_fair() const;

  const std::vector<Placement>& placements() const { return placements_; }
  const std::vector<GrantId>& victims() const { return taken_in_order_; }

 private:
  struct Changed {
    Room room;
    std::int64_t placed = 0;
    bool has_victims = false;
  };

  Room room_on(NodeId id) const;
  Changed& change(NodeId id);
  /// Those that might be taken there, the cheapest first.
  std::vector<Resident> candidates_on(NodeId id) const;
  /// Takes it off `balance`, if the rules allow that.
  bool afford(Balance& balance, const Victim& victim) const;
  std::optional<Bid> make_room(NodeId id, const std::vector<Resident>& candidates) const;
  bool would_help(const Room& room, Resident resident) const;
  bool may_use_kept_room(NodeId id, const std::vector<Resident>& candidates) const;
  bool yields(const Charge& keeper, const Resource& whole, auto waits_for_older_tasks) const;
  bool make_headroom();
  void take(const Victim& victim);

  const Ledger* ledger_;
  const Suit* suit_;
  const Victims* victims_;
  Balance balance_;
  std::map<NodeId, Changed> changed_;
  std::set<std::uint64_t> taken_;
  std::vector<GrantId> taken_in_order_;
  std::map<AppId, Charge> losers_;
  std::vector<Placement> placements_;
  std::optional<std::vector<Resident>> anywhere_;  ///< Candidates on any node, the cheapest last.
  mutable std::optional<bool> hold_waits_for_older_;
};

}  // namespace heddle
