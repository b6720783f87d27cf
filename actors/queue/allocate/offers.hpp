#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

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
  void on_turn_over(NodeId node, bool changed_books, bool cut_short);

  bool any_waiting() const { return !waiting_.empty(); }
  /// Whether `next` could give anything.
  bool any_left() const { return any_waiting() || (sweep_left_ > 0 && anything_pending()); }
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
  std::vector<Flags> flags_;
  std::deque<NodeId> waiting_;
  NodeId sweep_cursor_ = 0;
  std::size_t sweep_left_ = 0;
};

}  // namespace heddle
