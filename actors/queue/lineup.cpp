#include "actors/queue/lineup.hpp"

#include <cmath>
#include <numbers>

namespace heddle {
namespace {

/// Large applications count as smaller, so that a stream of small ones cannot starve them.
double size_weighted_memory(const Tenant& tenant) {
  if (tenant.running_memory == 0) return 0;
  auto demanded = tenant.running_memory;
  for (const auto& demand : tenant.demands) demanded += demand.wanted() * demand.size[lane::memory];
  return static_cast<double>(tenant.running_memory) /
         (std::log1p(static_cast<double>(demanded)) / std::numbers::ln2);
}

Rank rank_of(const Tenant& tenant, ApplicationOrder order) {
  if (order == ApplicationOrder::fifo) return {-static_cast<double>(tenant.priority), tenant.id};
  if (order == ApplicationOrder::fair)
    return {static_cast<double>(tenant.running_memory), tenant.id};
  return {size_weighted_memory(tenant), tenant.id};
}

}  // namespace

void Lineup::place(Tenant& tenant, ApplicationOrder order) {
  if (const auto rank = rank_of(tenant, order); rank != tenant.rank) {
    remove(tenant);
    tenant.rank = rank;
    all_.try_emplace(rank, &tenant);
  }
  if (tenant.outstanding()) {
    wanting_.try_emplace(tenant.rank, &tenant);
  } else {
    wanting_.erase(tenant.rank);
  }
}

void Lineup::remove(const Tenant& tenant) {
  all_.erase(tenant.rank);
  wanting_.erase(tenant.rank);
}

}  // namespace heddle
