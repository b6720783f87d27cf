#include "actors/queue/allocate/scheduling_classes.hpp"

namespace heddle {
namespace {

SchedulingClasses::Traits traits_of(const SchedulerApp& app) {
  static_assert(lane::end <= 32);
  SchedulingClasses::Traits traits{.user = app.user, .is_plain = !app.gang};
  for (const auto& demand : app.demands) {
    if (!demand.reservations.empty()) traits.is_plain = false;
    for (Lane lane = 0; demand.outstanding() && lane < lane::end; ++lane) {
      if (demand.size[lane] != 0) traits.kinds |= 1U << lane;
    }
  }
  return traits;
}

}  // namespace

void SchedulingClasses::place(SchedulerApp& app) {
  const std::pair place{traits_of(app), app.rank};
  if (const auto known = filed_.find(app.id); known != filed_.end() && known->second == place)
    return;
  remove(app);
  filed_.emplace(app.id, place);
  rows_[place.first].emplace(app.rank, &app);
}

void SchedulingClasses::remove(const SchedulerApp& app) {
  const auto entry = filed_.extract(app.id);
  if (!entry) return;
  const auto row = rows_.find(entry.mapped().first);
  row->second.erase(entry.mapped().second);
  if (row->second.empty()) rows_.erase(row);
}

}  // namespace heddle
