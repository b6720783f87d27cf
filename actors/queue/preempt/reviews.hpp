#pragma once

#include <optional>
#include <set>
#include <vector>

#include "actors/queue/state/scheduler_app.hpp"

namespace heddle {

/// One leaf's look over the whole cluster, for the applications that offers alone do not serve.
struct Review {
  TimePoint now;
  AppId only = 0;  ///< If it is just that room has come free for this one's nomination.
  // How far it has come: first through the leaf's nominations, then through its applications.
  AppId from_nomination = 0;
  std::optional<Position> from_rank;
  Resource about_to_start;   ///< In the leaf, by ordinary offers.
  std::size_t examined = 0;  ///< Nodes, tasks and applications: what the review has cost so far.
};

/// Decides when reviews are held, and of which leaves. A review is followed by a rest in proportion
/// to what it cost, so reviews never crowd out offers.
class Reviews {
 public:
  Reviews(const Ledger& ledger, bool follow_events)
      : ledger_{ledger}, follow_events_{follow_events} {}

  void on_heartbeat() { heard_ = has_work(); }
  /// There is new demand, or limits have moved, or a promise has failed.
  void on_demand() { demanded_ = demanded_ || (follow_events_ && has_work()); }
  /// Evictions follow a review, so one must be held by then.
  void set_deadline(TimePoint due) { deadline_ = due; }
  /// Whether applications without a nomination need reviews too.
  void set_preempting(bool preempting) { preempting_ = preempting; }

  /// While offers are waiting, they may well do what the review would, so it is put off a little.
  bool is_due(TimePoint now, bool offers_waiting);
  /// When one will be due without any further event.
  TimePoint next_due() const { return demanded_ ? std::min(rest_end(), deadline_) : deadline_; }

  /// Returns the leaves to review, in the order in which they get offers.
  std::vector<QueueId> begin(TimePoint now);
  void add_cost(std::size_t examined_in_leaf) { examined_ += examined_in_leaf + 10; }

 private:
  bool has_work() const {
    return preempting_ || !ledger_.nominations().empty() || !ledger_.marked().empty();
  }
  TimePoint rest_end() const;
  void list_leaves(QueueId queue, const std::set<QueueId>& nominated, std::vector<QueueId>& leaves);

  const Ledger& ledger_;
  bool follow_events_;
  bool preempting_ = false;
  bool heard_ = false;
  bool demanded_ = false;
  TimePoint deadline_ = never;
  std::optional<TimePoint> waiting_since_;  ///< For offers to run out.
  std::optional<TimePoint> last_;
  std::size_t examined_ = 0;  ///< By the last review.
};

}  // namespace heddle
