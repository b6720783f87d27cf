#include "actors/queue/gang/gangs.hpp"

#include "actors/queue/allocate/reservations.hpp"
#include "actors/queue/gang/gang_placer.hpp"

namespace heddle {
namespace {

bool is_meant_for(const Ledger& ledger, const Tenant& tenant, const Visit& visit) {
  const auto& demand = tenant.demands.front();
  const auto partition = ledger.node(visit.node).partition;
  const bool borrowing = visit.purpose == Visit::Purpose::borrowing;
  const auto* pledge = ledger.pledge(tenant.id);
  return demand.outstanding() && demand.partition == (borrowing ? unlabelled : partition) &&
         (pledge == nullptr || pledge->charge.partition == partition) &&
         has_prospects(ledger, tenant, demand, partition);
}

/// Its own limits, and the headroom that other leaves have claimed.
Seeker::Limit limit_of(const Ledger& ledger, const Seeker& seeker, const Tenant& tenant,
                       const Judge& judge) {
  const auto& demand = tenant.demands.front();
  const bool respects_claims = !ledger.follows_yarn() && ledger.pledge(tenant.id) == nullptr;
  if (respects_claims &&
      !judge.headroom().fits(demand.size * demand.wanted(), judge.gate().headroom))
    return Seeker::Limit::queue;
  return seeker.limit();
}

}  // namespace

std::optional<Plan> offer_to_gang(const Leaf& leaf, const Tenant& tenant, const Judge& judge) {
  const auto& ledger = leaf.ledger();
  const auto& node = ledger.node(judge.visit().node);
  if (!is_meant_for(ledger, tenant, judge.visit())) return std::nullopt;
  const auto& demand = tenant.demands.front();
  const auto& wishes = tenant.constraints.devices;
  const Seeker seeker{leaf, tenant, demand, node.partition, judge.visit().now};
  if (!seeker.level_on(node) || !could_hold(ledger, node, need_of(tenant, demand)) ||
      limit_of(ledger, seeker, tenant, judge) != Seeker::Limit::none) {
    return std::nullopt;
  }

  // A sweep offers node after node, and one look at the cluster does for them all.
  const std::pair state{ledger.room_edition(), node.partition};
  if (seeker.room_on(node).fits(demand.size, wishes) &&
      std::exchange(tenant.last_look, state) != state) {
    if (auto start = seeker.start_gang()) return start;
  }

  // It takes its turn only on room that it could use, so that gangs cannot jump any queue.
  if (ledger.gang_hold() != nullptr || ledger.pledge(tenant.id) != nullptr || node.reservation ||
      !has_some_of_each(ledger, node, demand.size, wishes)) {
    return std::nullopt;
  }
  auto forecast = seeker.forecast();
  return forecast ? std::optional{std::move(forecast->hold)} : std::nullopt;
}

void claim_for_gang(const Leaf& leaf, const Tenant& tenant, const Judge& judge, Claims& claims) {
  const auto& ledger = leaf.ledger();
  if (!is_meant_for(ledger, tenant, judge.visit())) return;
  const auto& demand = tenant.demands.front();
  const Seeker seeker{leaf, tenant, demand, judge.headroom().partition(), judge.visit().now};
  // A pledge is charged to the queue, which keeps the headroom without any claim.
  if (!ledger.pledge(tenant.id) && limit_of(ledger, seeker, tenant, judge) == Seeker::Limit::queue)
    claims.add(tenant, demand);
  if (seeker.crowds_its_user()) claims.add_user(tenant, demand);
  claims.add_within_maximum(tenant, demand);
}

}  // namespace heddle
