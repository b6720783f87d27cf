#pragma once

#include <optional>

#include <boost/container/small_vector.hpp>

#include "actors/queue/allocate/delay.hpp"
#include "actors/queue/allocate/headroom.hpp"
#include "actors/queue/state/scheduler_app.hpp"

namespace heddle {

/// What one application makes of one offer.
struct Verdict {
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
  const Demand* demand = nullptr;  ///< The one that the verdict is about.
  const Demand::Reserved* traded = nullptr;
  /// The new counters of the demands that the offer reached, by position.
  boost::container::small_vector<std::pair<std::size_t, Demand::Counters>, 2> effects;

  bool proposes() const { return kind == Kind::grant || kind == Kind::reserve; }
};

/// Weighs one visit for a leaf's applications, and changes nothing. A turn applies the verdict's
/// effects; `why` reads the same verdict and drops them.
class Judge {
 public:
  Judge(const Ledger& ledger, QueueId leaf, const Users& users, const Visit& visit);

  /// Whether the leaf is under its limit without any application giving up a reservation.
  bool is_open() const { return open_; }
  Verdict consider(const Tenant& tenant) const;
  /// Whether the verdict would be `user_limit`, in a leaf that is open.
  bool has_full_user(const Tenant& tenant) const;
  /// The last check of a verdict that proposes something.
  bool commits(const Tenant& tenant, const Verdict& verdict) const;

  const Visit& visit() const { return visit_; }
  const Headroom& headroom() const { return headroom_; }
  const Headroom::Gate& gate() const { return gate_; }
  const Delay& delay() const { return delay_; }
  std::optional<Resource> user_limit(const User& user) const;

 private:
  /// For a user that is over its limit, by how much; nothing if reservations cannot make up for it.
  std::optional<Resource> user_excess(const Tenant& tenant) const;
  void consider_demands(const Tenant& tenant, const Resource& excess, Verdict& verdict) const;
  /// These return whether the offer may go on to the application's next priority.
  bool consider_within_maximum(const Tenant& tenant, const Demand& demand, const Resource& excess,
                               Verdict& verdict) const;
  bool consider(const Tenant& tenant, const Demand& demand, const Resource& excess,
                Verdict& verdict) const;
  bool weigh_node(const Tenant& tenant, const Demand& demand, const Resource& excess,
                  Demand::Counters& counters, Verdict& verdict) const;
  void try_node(const Tenant& tenant, const Demand& demand, const Resource& excess,
                Verdict& verdict) const;
  /// Sets `access` if the task fits only by backfill.
  bool has_room_for(const Tenant& tenant, const Resource& size, Access& access) const;
  /// Reserves this node as a spare, or moves the newest reservation here if there may be no more.
  void hedge(const Tenant& tenant, const Demand& demand, bool is_short, Verdict& verdict) const;

  const Ledger& ledger_;
  QueueId leaf_;
  const Users& users_;
  const Visit& visit_;
  const NodeBook& node_;
  bool borrowing_;
  bool looking_;  ///< Whether an application may trade a reservation for a grant elsewhere.
  bool has_user_maximum_;
  Headroom headroom_;
  Headroom::Gate gate_;
  bool open_;
  Delay delay_;
};

}  // namespace heddle
