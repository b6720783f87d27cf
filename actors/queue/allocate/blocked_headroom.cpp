#include "actors/queue/allocate/blocked_headroom.hpp"

namespace heddle {
namespace {

bool wants_any_of(const Tenant& tenant, const Resource& kinds) {
  return std::ranges::any_of(tenant.demands, [&](const Demand& demand) {
    return demand.outstanding() && !min_each(demand.size, kinds).is_zero();
  });
}

}  // namespace

bool has_prospects(const Ledger& ledger, const Tenant& tenant, const Demand& demand,
                   PartitionId partition) {
  auto& prospects = tenant.prospects;
  if (prospects.edition != ledger.edition()) {
    prospects = {ledger.edition(), open_partitions(ledger, need_of(tenant, demand))};
  }
  return prospects.partitions.contains(partition);
}

void Claims::add(const Tenant& tenant, const Demand& demand) {
  if (!could_use_headroom(tenant, demand)) return;
  const auto& headroom = judge_.gate().headroom;
  const auto size = demand.size * tenant.at_once(demand);
  const auto withheld = judge_.headroom().withholds(size, headroom);
  if (!lacking_) sum_ = {.app = tenant.id, .size = size, .withheld = withheld};
  sum_.withheld = max_each(sum_.withheld, withheld);
  lacking_ = lacking_.value_or(Resource{}) + shortfall(size, headroom);
}

void Claims::add_user(const Tenant& tenant, const Demand& demand) {
  add_for_user(tenant, demand, Resource::filled(1));
}

void Claims::add_within_maximum(const Tenant& tenant, const Demand& demand) {
  const auto size = demand.size * tenant.at_once(demand);
  const auto& maximum = ledger_.queues()[leaf_].maximum_per_user;
  const auto lacking = shortfall(size, maximum - tenant.user->used());
  if (!lacking.is_zero() && shortfall(size, maximum).is_zero())
    add_for_user(tenant, demand, lacking);
}

void Claims::add_for_user(const Tenant& tenant, const Demand& demand, const Resource& lacking) {
  if (!could_use_headroom(tenant, demand)) return;
  if (sum_.app == 0) sum_ = {.app = tenant.id, .size = demand.size * tenant.at_once(demand)};
  users_[tenant.user] += lacking;
}

bool Claims::crowds_its_user(const Tenant& tenant) const {
  const auto claim = users_.find(tenant.user);
  return claim != users_.end() && wants_any_of(tenant, claim->second);
}

bool Claims::could_use_headroom(const Tenant& tenant, const Demand& demand) const {
  if (!tenant.native && ledger_.follows_yarn()) return true;
  if (!judge_.headroom().could_admit(leaf_, demand.size * tenant.at_once(demand))) return false;
  return !tenant.native || has_prospects(ledger_, tenant, demand, judge_.headroom().partition());
}

bool Claims::needs_any(const Tenant& tenant) const {
  return close_leaf() || wants_any_of(tenant, *lacking_);
}

}  // namespace heddle
