#pragma once

#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// A gang can hold only nodes that are there. So that a restart does not cost it its turn, the
/// others are not offered for the few seconds in which the missing ones are expected back.
class RecoveryGrace {
 public:
  bool keeps(NodeId node) const { return kept_.contains(node); }

  /// The node has gone, and is expected back.
  void expect(const Ledger& ledger, NodeId node) {
    const auto* hold = ledger.gang_hold();
    if (hold != nullptr && std::ranges::count(hold->nodes, node) > 0)
      kept_.insert(hold->nodes.begin(), hold->nodes.end());
    if (keeps(node)) awaited_.insert(node);
  }

  /// For a gang that waited under an earlier manager, which has not said where.
  void keep_all(const Ledger& ledger) {
    if (!awaited_.empty()) return;
    for (NodeId id = 0; id < ledger.nodes().size(); ++id) {
      if (ledger.node(id).condition.expected) awaited_.insert(id);
    }
    for (NodeId id = 0; id < ledger.nodes().size() && !awaited_.empty(); ++id) kept_.insert(id);
  }

  /// It is back, or is no longer expected. Returns whether that ends the grace.
  bool dismiss(NodeId node) {
    if (awaited_.erase(node) == 0 || !awaited_.empty()) return false;
    kept_.clear();
    return true;
  }

 private:
  std::set<NodeId> awaited_;
  std::set<NodeId> kept_;
};

/// Decides which node is offered next. Heartbeats make offers, and so may events, so that nothing
/// waits for a timer but locality.
class Offers {
 public:
  struct Offer {
    NodeId node = 0;
    bool counts = false;  ///< It is the node's first with room in this heartbeat period.
  };

  Offers(const Ledger& ledger, bool follow_events)
      : ledger_{ledger}, follow_events_{follow_events} {}

  void on_heartbeat(NodeId node);
  /// The node may have something new to give.
  void on_change(NodeId node);
  /// Something was released there, which may also have made headroom for work elsewhere.
  void on_release(NodeId node);
  /// There is new demand, or limits have moved: any node might do.
  void on_demand();
  void on_turn_over(NodeId node, bool changed_ledger, bool cut_short);

  RecoveryGrace& recovery() { return recovery_; }
  /// Whether `next` could give anything.
  bool any_left() const { return !waiting_.empty() || (sweep_left_ > 0 && anything_pending()); }
  /// Whether the node has room that those who are first in line have yet to be offered.
  bool is_due(NodeId node) const {
    return node < flags_.size() && (flags_[node].waiting || flags_[node].released);
  }
  std::optional<Offer> next();

 private:
  struct Flags {
    bool waiting = false;
    bool uncounted = false;
    bool released = false;
  };

  Flags& flags(NodeId node);
  void enqueue(NodeId node);
  std::optional<Offer> offer(NodeId node);
  bool anything_pending() const;

  const Ledger& ledger_;
  bool follow_events_;
  RecoveryGrace recovery_;
  std::vector<Flags> flags_;
  std::deque<NodeId> waiting_;
  NodeId sweep_cursor_ = 0;
  std::size_t sweep_left_ = 0;
};

}  // namespace heddle
