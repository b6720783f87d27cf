#include "actors/queue/allocate/reservations.hpp"

#include <numeric>

#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/allocate/headroom.hpp"
#include "protocol/model/amounts.hpp"

namespace heddle {
namespace {

/// The leaf's maximum allocation, in only the kinds that YARN would know of.
Resource declared_maximum(const Ledger& ledger, QueueId leaf) {
  auto maximum = ledger.queues()[leaf].maximum_allocation;
  const auto& declared = ledger.config().resource_kinds;
  for (Lane lane = lane::first_named; lane < ledger.kinds().size(); ++lane) {
    if (std::ranges::find(declared, ledger.kinds().name(lane)) == declared.end()) maximum[lane] = 0;
  }
  return maximum;
}

/// In YARN, a request that has waited long on its reserved nodes reserves further ones.
std::int64_t starvation(const Ledger& ledger, QueueId leaf, const Demand& demand) {
  if (demand.renewals == 0 || demand.reservations.empty() || !ledger.follows_yarn()) return 0;
  const auto& calculator = ledger.calculator();
  const auto maximum = declared_maximum(ledger, leaf);
  const auto largeness = std::min(calculator.ratio(demand.size, maximum),
                                  calculator.ratio(maximum - calculator.minimum, maximum));
  return static_cast<std::int64_t>(fdiv(demand.renewals, std::ssize(demand.reservations)) *
                                   (1 - largeness));
}

}  // namespace

bool wants_more(const Ledger& ledger, QueueId leaf, const Demand& demand) {
  const auto unreserved = demand.anywhere.count - std::ssize(demand.reservations);
  return unreserved > 0 || starvation(ledger, leaf, demand) + unreserved > 0;
}

bool is_still_allowed(const Ledger& ledger, const Reservation& reservation, const Demand& demand) {
  if (ledger.follows_yarn()) return true;
  const bool borrows = reservation.partition != demand.partition;
  if (!borrows && !ledger.share(reservation.leaf, reservation.partition).accessible) return false;
  return Headroom{ledger, reservation.partition, borrows}.admits(reservation.leaf, reservation.size,
                                                                 reservation.size);
}

const Demand::Reserved* reservation_to_trade(const Ledger& ledger, const Demand& demand,
                                             const Resource& need) {
  for (const auto& reservation : demand.reservations) {
    if (ledger.calculator().fits(need, reservation.size)) return &reservation;
  }
  return nullptr;
}

bool worth_reserving(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                     const DeviceWishes& wishes) {
  if (node.reservation || !node.nominated.empty() ||
      !fits_in(ledger, size, healthy_capacity(ledger, node, wishes)))
    return false;
  return ledger.follows_yarn() || has_some_of_each(ledger, node, size, wishes);
}

// While every GPU is busy there is nothing to hold, and the CPUs beside them should not idle.
bool has_some_of_each(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                      const DeviceWishes& wishes) {
  const auto room = room_on(ledger, node, wishes);
  const auto lack = lacking(ledger, size, room);
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (lack[lane] > 0 && room[lane] <= 0) return false;
  }
  return true;
}

bool outruns_reservation(const Ledger& ledger, const SchedulerNode& node, const Demand& demand,
                         const DeviceWishes& wishes) {
  if (ledger.follows_yarn() || demand.reservations.empty()) return false;
  const auto& newest = demand.reservations.back();
  if (ledger.last_serial() < newest.stays_until) return false;
  const auto halfway = std::midpoint(newest.since, ledger.last_serial());
  const auto suits = [&](const DeviceShare& share) {
    return node.devices.would_suit(share, wishes);
  };
  Resource turned_over;
  for (const auto& allocation : node.allocations) {
    if (allocation.serial <= halfway) continue;
    turned_over += allocation.size();
    if (!std::ranges::all_of(allocation.devices, suits))
      turned_over[lane::gpu] -= allocation.size()[lane::gpu];
  }
  return !turned_over.is_zero() &&
         fits_in(ledger, demand.size, room_on(ledger, node, wishes) + turned_over);
}

Demand::Reserved make_reservation(const Ledger& ledger, NodeId node, const Resource& size,
                                  const Demand::Reserved* moved) {
  const auto now = ledger.last_serial();
  return {.node = node,
          .size = size,
          .since = now,
          .stays_until = now + (moved ? 2 * (now - moved->since) : 0)};
}

}  // namespace heddle
