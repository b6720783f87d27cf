#pragma once

#include <optional>

#include "actors/queue/allocate/walk.hpp"
#include "actors/queue/exchange.hpp"

namespace heddle {

/// One node's offer from start to end: pass after pass from the root, until no leaf proposes
/// anything or the node has had its share of assignments.
class Turn {
 public:
  struct Step {
    QueueId leaf = 0;
    NodeOffer offer;
  };

  explicit Turn(const Ledger& ledger) : ledger_{ledger}, walk_{ledger} {}

  /// Each of these returns the next visit to make, or nothing if the turn is over.
  std::optional<Step> begin(NodeId node, bool counts, TimePoint now);
  std::optional<Step> after(const Pass& pass);
  /// The root has committed the proposal by now.
  std::optional<Step> after(const Proposal& proposal);
  std::optional<Step> after_plan();

  const Step& step() const { return step_; }
  NodeId node() const { return step_.offer.node; }
  bool changed_books() const { return changed_books_; }
  /// Whether it ended on a change, so that another offer of the node might bring more.
  bool cut_short() const { return cut_short_; }

 private:
  std::optional<Step> begin_pass();
  std::optional<Step> follow(std::optional<Walk::Stop> stop);
  bool has_had_enough(const Proposal& proposal);

  const Ledger& ledger_;
  Walk walk_;
  Step step_;
  int assignments_ = 0;
  int off_switch_assignments_ = 0;
  int refusals_ = 0;
  bool changed_books_ = false;
  bool cut_short_ = false;
};

/// Whether an offer of the node could lead to anything.
bool has_room(const Ledger& ledger, const SchedulerNode& node);

}  // namespace heddle
