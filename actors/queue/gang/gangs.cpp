#include "actors/queue/gang/gangs.hpp"

#include "actors/queue/allocate/reservations.hpp"
#include "actors/queue/gang/gang_placer.hpp"

namespace heddle {
namespace {

bool is_meant_for(const Ledger& ledger, const SchedulerApp& app, const NodeOffer& offer) {
  const auto& demand = app.demands.front();
  const auto partition = ledger.node(offer.node).partition;
  const bool borrowing = offer.purpose == NodeOffer::Purpose::borrowing;
  const auto* nomination = ledger.nomination(app.id);
  return demand.outstanding() && demand.partition == (borrowing ? unlabelled : partition) &&
         (nomination == nullptr || nomination->charge.partition == partition) &&
         is_feasible(ledger, app, demand, partition);
}

/// Its own limits, and the headroom that other leaves have claimed.
GangPlacer::Limit limit_of(const Ledger& ledger, const GangPlacer& placer, const SchedulerApp& app,
                           const Allocator& allocator) {
  const auto& demand = app.demands.front();
  const bool yields_to_blocked = !ledger.follows_yarn() && ledger.nomination(app.id) == nullptr;
  if (yields_to_blocked &&
      !allocator.headroom().fits(demand.size * demand.wanted(), allocator.gate().headroom))
    return GangPlacer::Limit::queue;
  return placer.limit();
}

}  // namespace

std::optional<Plan> offer_to_gang(const Leaf& leaf, const SchedulerApp& app,
                                  const Allocator& allocator) {
  const auto& ledger = leaf.ledger();
  const auto& node = ledger.node(allocator.offer().node);
  if (!is_meant_for(ledger, app, allocator.offer())) return std::nullopt;
  const auto& demand = app.demands.front();
  const auto& wishes = app.constraints.devices;
  const GangPlacer placer{leaf, app, demand, node.partition, allocator.offer().now};
  if (!placer.level_on(node) || !could_hold(ledger, node, need_of(app, demand)) ||
      limit_of(ledger, placer, app, allocator) != GangPlacer::Limit::none) {
    return std::nullopt;
  }

  // A sweep offers node after node, and one look at the cluster does for them all.
  const std::pair state{ledger.room_version(), node.partition};
  if (placer.room_on(node).fits(demand.size, wishes) &&
      std::exchange(app.last_look, state) != state) {
    if (auto start = placer.start_gang()) return start;
  }

  // It takes its turn only on room that it could use, so that gangs cannot jump any queue.
  if (ledger.gang_hold() != nullptr || ledger.nomination(app.id) != nullptr || node.reservation ||
      !has_some_of_each(ledger, node, demand.size, wishes)) {
    return std::nullopt;
  }
  auto forecast = placer.forecast();
  return forecast ? std::optional{std::move(forecast->hold)} : std::nullopt;
}

void block_for_gang(const Leaf& leaf, const SchedulerApp& app, const Allocator& allocator,
                    BlockedApps& blocked) {
  const auto& ledger = leaf.ledger();
  if (!is_meant_for(ledger, app, allocator.offer())) return;
  const auto& demand = app.demands.front();
  const GangPlacer placer{leaf, app, demand, allocator.headroom().partition(),
                          allocator.offer().now};
  // A nomination is charged to the queue, which keeps the headroom without any claim.
  if (!ledger.nomination(app.id) &&
      limit_of(ledger, placer, app, allocator) == GangPlacer::Limit::queue)
    blocked.add(app, demand);
  if (placer.crowds_its_user()) blocked.add_user(app, demand);
  blocked.add_within_maximum(app, demand);
}

}  // namespace heddle
