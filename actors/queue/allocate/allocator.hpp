#pragma once

#include <optional>

#include <boost/container/small_vector.hpp>

#include "actors/queue/allocate/delay.hpp"
#include "actors/queue/allocate/headroom.hpp"
#include "actors/queue/allocate/proposal.hpp"
#include "actors/queue/state/scheduler_app.hpp"

namespace heddle {

/// What one application makes of one offer.
struct Decision {
  enum class Kind : std::uint8_t {
    grant,
    reserve,
    nothing_asked,  ///< In this partition.
    queue_full,     ///< The leaf is at its limit, whatever the size.
    user_limit,
    user_maximum,
    no_headroom,  ///< For this size.
    has_reservations,
    borrowing_wait,
    excluded,
    locality_wait,
    no_room,
  };

  Kind kind = Kind::nothing_asked;
  Locality level = Locality::any;
  Access access;
  const Demand* demand = nullptr;  ///< The one that the decision is about.
  const Demand::Reserved* traded = nullptr;
  /// The new counters of the demands that the offer reached, by position.
  boost::container::small_vector<std::pair<std::size_t, Demand::Counters>, 2> effects;

  bool proposes() const { return kind == Kind::grant || kind == Kind::reserve; }
};

/// Weighs one offer for a leaf's applications, and changes nothing. A turn applies the decision's
/// effects; `why` reads the same decision and drops them.
class Allocator {
 public:
  Allocator(const Ledger& ledger, QueueId leaf, const Users& users, const NodeOffer& offer);

  /// Whether the leaf is under its limit without any application giving up a reservation.
  bool is_open() const { return open_; }
  Decision consider(const SchedulerApp& app) const;
  /// Whether the decision would be `user_limit`, in a leaf that is open.
  bool has_full_user(const SchedulerApp& app) const;
  /// The last check of a decision that proposes something.
  bool commits(const SchedulerApp& app, const Decision& decision) const;

  const NodeOffer& offer() const { return offer_; }
  const Headroom& headroom() const { return headroom_; }
  const Headroom::Gate& gate() const { return gate_; }
  const Delay& delay() const { return delay_; }
  std::optional<Resource> user_limit(const User& user) const {
    return users_.limit(user, node_.partition, borrowing_);
  }

 private:
  /// For a user that is over its limit, by how much; nothing if reservations cannot make up for it.
  std::optional<Resource> user_excess(const SchedulerApp& app) const;
  void consider_demands(const SchedulerApp& app, const Resource& excess, Decision& decision) const;
  /// These return whether the offer may go on to the application's next priority.
  bool consider_within_maximum(const SchedulerApp& app, const Demand& demand,
                               const Resource& excess, Decision& decision) const;
  bool consider(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                Decision& decision) const;
  bool weigh_node(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                  Demand::Counters& counters, Decision& decision) const;
  void try_node(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                Decision& decision) const;
  /// Sets `access` if the task fits only by backfill.
  bool has_room_for(const SchedulerApp& app, const Resource& size, Access& access) const;
  /// Reserves this node as a spare, or moves the newest reservation here if there may be no more.
  void reserve_spare(const SchedulerApp& app, const Demand& demand, bool is_short,
                     Decision& decision) const;

  const Ledger& ledger_;
  QueueId leaf_;
  const Users& users_;
  const NodeOffer& offer_;
  const SchedulerNode& node_;
  bool borrowing_;
  bool looking_;  ///< Whether an application may trade a reservation for a grant elsewhere.
  bool has_user_maximum_;
  Headroom headroom_;
  Headroom::Gate gate_;
  bool open_;
  Delay delay_;
};

}  // namespace heddle
