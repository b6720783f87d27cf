#include "actors/queue/allocate/scheduling_classes.hpp"

namespace heddle {
namespace {

Cohorts::Traits traits_of(const Tenant& tenant) {
  static_assert(lane::end <= 32);
  Cohorts::Traits traits{.user = tenant.user, .is_plain = !tenant.gang};
  for (const auto& demand : tenant.demands) {
    if (!demand.reservations.empty()) traits.is_plain = false;
    for (Lane lane = 0; demand.outstanding() && lane < lane::end; ++lane) {
      if (demand.size[lane] != 0) traits.kinds |= 1U << lane;
    }
  }
  return traits;
}

}  // namespace

void Cohorts::place(Tenant& tenant) {
  const std::pair place{traits_of(tenant), tenant.rank};
  if (const auto known = filed_.find(tenant.id); known != filed_.end() && known->second == place)
    return;
  remove(tenant);
  filed_.emplace(tenant.id, place);
  rows_[place.first].emplace(tenant.rank, &tenant);
}

void Cohorts::remove(const Tenant& tenant) {
  const auto entry = filed_.extract(tenant.id);
  if (!entry) return;
  const auto row = rows_.find(entry.mapped().first);
  row->second.erase(entry.mapped().second);
  if (row->second.empty()) rows_.erase(row);
}

}  // namespace heddle
