#pragma once

#include "actors/queue/state/demand.hpp"
#include "actors/queue/state/ledger.hpp"

// A container that does not fit a node may reserve it, so that smaller ones cannot starve it.
namespace heddle {

/// Whether the request has more containers to find than it has reservations for.
bool wants_more(const Ledger& ledger, QueueId leaf, const Demand& demand);

/// Heddle's rules allow one for each container and a spare, and YARN's any number.
inline bool has_too_many_reservations(const Ledger& ledger, const Demand& demand) {
  if (!demand.outstanding()) return !demand.reservations.empty();
  return !ledger.follows_yarn() && std::ssize(demand.reservations) > demand.wanted() + 1;
}

/// Since it was made, the queue's maximum may have shrunk, or a reload taken its label away.
/// YARN checks neither.
bool is_still_allowed(const Ledger& ledger, const Reservation& reservation, const Demand& demand);

/// The oldest of the request's reservations that is at least `need`.
const Demand::Reserved* reservation_to_trade(const Ledger& ledger, const Demand& demand,
                                             const Resource& need);

/// Whether a reservation on this node would hold anything back for a size that does not fit it.
bool worth_reserving(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                     const DeviceWishes& wishes);

/// Whether any of each kind that `size` needs is free there.
bool has_some_of_each(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                      const DeviceWishes& wishes);

/// Whether so much has come and gone on this node that a reservation here would have been fulfilled
/// in half the time that the request's newest one has waited, perhaps behind a task of days.
bool outruns_reservation(const Ledger& ledger, const SchedulerNode& node, const Demand& demand,
                         const DeviceWishes& wishes);

/// One that has moved stays twice as long as it did before, so it cannot move for ever.
Demand::Reserved make_reservation(const Ledger& ledger, NodeId node, const Resource& size,
                                  const Demand::Reserved* moved);

}  // namespace heddle
