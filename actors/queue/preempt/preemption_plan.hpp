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
class PreemptionPlan {
 public:
  /// What it would take to place one more task on a node.
  struct Option {
    NodeId node = 0;
    std::vector<Victim> victims;
  };

  PreemptionPlan(const Ledger& ledger, const PreemptionRequest& request, const Victims& victims);

  /// Charges further tasks to the preemptor's queue, and takes victims if a maximum calls for them.
  /// Returns whether the queue may have them.
  bool add_tasks(std::int64_t tasks);
  std::optional<Option> option_on(NodeId id) const;
  void accept(const Option& option);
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
  std::vector<RunningTask> candidates_on(NodeId id) const;
  /// Takes it off `balance`, if the rules allow that.
  bool afford(Balance& balance, const Victim& victim) const;
  std::optional<Option> make_room(NodeId id, const std::vector<RunningTask>& candidates) const;
  bool would_help(const Room& room, RunningTask task) const;
  bool may_use_kept_room(NodeId id, const std::vector<RunningTask>& candidates) const;
  bool yields(const Charge& keeper, const Resource& whole, auto waits_for_older_tasks) const;
  bool make_headroom();
  void take(const Victim& victim);

  const Ledger* ledger_;
  const PreemptionRequest* request_;
  const Victims* victims_;
  Balance balance_;
  std::map<NodeId, Changed> changed_;
  std::set<std::uint64_t> taken_;
  std::vector<GrantId> taken_in_order_;
  std::map<AppId, Charge> losers_;
  std::vector<Placement> placements_;
  std::optional<std::vector<RunningTask>>
      anywhere_;  ///< Candidates on any node, the cheapest last.
  mutable std::optional<bool> hold_waits_for_older_;
};

}  // namespace heddle
