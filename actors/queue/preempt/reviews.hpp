#pragma once

#include <optional>
#include <set>
#include <vector>

#include "actors/queue/exchange.hpp"

namespace heddle {

/// Decides when the leaves review the cluster, and takes a review from one to the next.
/// A review rests in proportion to what it cost, so reviews never crowd out offers.
class Reviews {
 public:
  struct Step {
    QueueId leaf = 0;
    Review review;
  };

  Reviews(const Ledger& ledger, bool follow_events)
      : ledger_{ledger}, follow_events_{follow_events} {}

  void on_heartbeat() { heard_ = has_work(); }
  /// There is new demand, or limits have moved, or a promise has failed.
  void on_demand();
  /// Room has come free there, which its nominations must have before any offer.
  void on_room(NodeId node);
  /// Evictions follow a review, so one must be held by then.
  void set_deadline(TimePoint due) { deadline_ = due; }
  void note_queues();

  bool any_room() const { return !with_room_.empty(); }
  std::optional<Step> begin_for_room(TimePoint now);

  /// Whether to ask `is_due` at all, which saves a look at the clock.
  bool is_wanted() const { return heard_ || demanded_ || deadline_ != never; }
  /// While offers are waiting, they may well do what the review would, so it is put off a little.
  bool is_due(TimePoint now, bool offers_waiting);
  /// When one will be due without any further event.
  TimePoint next_due() const;

  /// Each returns the next leaf to consult, or nothing if the review is over.
  std::optional<Step> begin(TimePoint now);
  std::optional<Step> after(const Reviewed& reviewed);

 private:
  bool has_work() const {
    return preempts_ || !ledger_.nominations().empty() || !ledger_.marked().empty();
  }
  void list_leaves(QueueId queue, const std::set<QueueId>& nominated);
  std::optional<Step> next_leaf(TimePoint now);

  const Ledger& ledger_;
  bool follow_events_;
  bool preempts_ = false;  ///< Whether the configuration lets anything preempt.
  bool heard_ = false;
  bool demanded_ = false;
  std::set<AppId> with_room_;
  TimePoint deadline_ = never;
  std::optional<TimePoint> waiting_since_;  ///< For offers to run out.
  TimePoint last_ = TimePoint::min();
  TimePoint rested_;

  std::vector<QueueId> leaves_;  ///< Yet to be consulted, the next last.
  QueueId leaf_ = 0;
  std::size_t examined_ = 0;
};

}  // namespace heddle
