#include "actors/queue/state/node_devices.hpp"

#include <algorithm>
#include <utility>

#include "protocol/model/assert.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

using Slot = DeviceBook::Slot;

constexpr std::int32_t whole_opening = whole_device;

bool suits(const Slot& slot, Lane lane, const DeviceWishes& wishes) {
  return slot.lane == lane && (lane != lane::gpu || wishes.accepts_gpu(slot.model));
}

/// Programming takes minutes: first the boards that hold the bitstream, then the blank ones.
int programming_cost(const Slot& slot, const DeviceWishes& wishes) {
  if (slot.report.bitstream == wishes.bitstream) return 0;
  return slot.report.bitstream.empty() ? 1 : 2;
}

}  // namespace

bool DeviceWishes::accepts_gpu(std::string_view model) const {
  for (std::string_view rest = gpu_model; !rest.empty();) {
    const auto end = std::min(rest.find('|'), rest.size());
    const auto part = trim(rest.substr(0, end));
    if (!part.empty() && model.find(part) != std::string_view::npos) return true;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return gpu_model.empty();
}

std::uint32_t DeviceBook::Slot::available() const {
  const bool in_service = report.state == DeviceState::free ||
                          report.state == DeviceState::preparing ||
                          report.state == DeviceState::in_use;
  return in_service ? whole_device - booked : 0;
}

std::uint32_t DeviceBook::Slot::unbooked() const {
  return report.state == DeviceState::scrubbing ? whole_device - booked : available();
}

std::uint32_t DeviceBook::Slot::whole_if_healthy() const {
  return report.state == DeviceState::unhealthy ? 0 : whole_device;
}

void DeviceBook::replace(std::span<const wire::DeviceReport> reports, Kinds& kinds) {
  std::vector<Slot> slots;
  std::vector<Lane> lanes;
  for (const auto& report : reports) {
    const auto* before = find(report.id);
    const auto lane = kinds.add(report.type);
    slots.push_back({report, lane, to_lower(report.model), before ? before->booked : 0});
    if (std::ranges::find(lanes, lane) == lanes.end()) lanes.push_back(lane);
  }
  slots_ = std::move(slots);
  lanes_ = std::move(lanes);
  advice_.clear();
  choose_aside();
}

void DeviceBook::update(const wire::DeviceReport& report) {
  if (auto* slot = find(report.id)) {
    slot->report.state = report.state;
    slot->report.reason = report.reason;
    slot->report.bitstream = report.bitstream;
  }
  choose_aside();
}

void DeviceBook::advise(wire::DeviceAdvice advice) {
  if (std::ranges::any_of(slots_, [&](auto& slot) { return slot.report.type == advice.type; })) {
    advice_[advice.type] = std::move(advice.choices);
  }
}

Resource DeviceBook::healthy(const Kinds& kinds, const DeviceWishes& wishes) const {
  Resource count;
  for (const auto& slot : slots_) {
    if (slot.report.state == DeviceState::unhealthy || !suits(slot, slot.lane, wishes)) continue;
    count[slot.lane] += kinds.unit(slot.lane);
  }
  return count;
}

Resource DeviceBook::suitable(const DeviceWishes& wishes, const Kinds& kinds) const {
  Resource count;
  for (const auto& slot : slots_) {
    if (suits(slot, slot.lane, wishes)) count[slot.lane] += kinds.unit(slot.lane);
  }
  return count;
}

std::optional<std::size_t> DeviceBook::index_of(std::string_view id) const {
  const auto found = std::ranges::find_if(slots_, [&](auto& slot) { return slot.report.id == id; });
  if (found == slots_.end()) return std::nullopt;
  return found - slots_.begin();
}

DeviceBook::Openings DeviceBook::openings(Measure measure) const {
  Openings openings;
  for (const auto& slot : slots_) openings.push_back(static_cast<std::int32_t>((slot.*measure)()));
  return openings;
}

Resource DeviceBook::within(Resource room, const Openings& openings, const DeviceWishes& wishes,
                            const Kinds& kinds) const {
  for (const auto lane : lanes_) {
    std::int64_t whole = 0;
    std::int64_t largest_part = 0;
    for (std::size_t at = 0; at < slots_.size(); ++at) {
      if (!suits(slots_[at], lane, wishes)) continue;
      if (openings[at] == whole_opening) whole += whole_device;
      largest_part = std::max<std::int64_t>(largest_part, openings[at]);
    }
    room[lane] =
        std::min(room[lane], std::max(whole, largest_part) * kinds.unit(lane) / whole_device);
  }
  return room;
}

std::int64_t DeviceBook::suffice_for(const Resource& size, const Openings& openings,
                                     const DeviceWishes& wishes, const Kinds& kinds) const {
  auto tasks = Resource::unlimited;
  for (const auto lane : lanes_) {
    const auto wanted = size[lane] * whole_device / kinds.unit(lane);
    if (wanted == 0) continue;
    const auto piece = std::min<std::int64_t>(wanted, whole_device);
    std::int64_t pieces = 0;
    for (std::size_t at = 0; at < slots_.size(); ++at) {
      if (suits(slots_[at], lane, wishes)) pieces += std::max(openings[at], 0) / piece;
    }
    tasks = std::min(tasks, pieces / (wanted / piece));
  }
  return tasks;
}

void DeviceBook::set_aside(std::int64_t thousandths, const DeviceWishes& wishes) {
  for (auto& slot : slots_) slot.aside = 0;
  aside_thousandths_ = thousandths;
  aside_wishes_ = wishes;
  choose_aside();
}

void DeviceBook::choose_aside() {
  if (aside_thousandths_ == 0) return;
  std::vector<Slot*> candidates;
  for (auto& slot : slots_) {
    slot.aside = 0;
    if (suits(slot, lane::gpu, aside_wishes_) && slot.report.state != DeviceState::unhealthy)
      candidates.push_back(&slot);
  }
  std::ranges::stable_sort(candidates, {}, [](const Slot* slot) {
    return std::pair{slot->booked, slot->available() == 0};
  });
  for (auto left = aside_thousandths_; auto* slot : candidates) {
    slot->aside = static_cast<std::uint32_t>(std::min<std::int64_t>(left, whole_device));
    left -= slot->aside;
  }
}

bool DeviceBook::has_aside() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.aside > 0; });
}

bool DeviceBook::has_free_aside() const {
  return std::ranges::any_of(slots_, [](const Slot& slot) {
    return slot.aside > 0 && slot.booked + slot.aside <= whole_device;
  });
}

bool DeviceBook::would_suit(const DeviceShare& share, const DeviceWishes& wishes) const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) {
    return slot.report.id == share.id && suits(slot, slot.lane, wishes);
  });
}

std::vector<DeviceShare> DeviceBook::pick(const Resource& size, const Openings& openings,
                                          const DeviceWishes& wishes, const Kinds& kinds) const {
  std::vector<DeviceShare> shares;
  for (const auto lane : lanes_) {
    const auto wanted = size[lane] * whole_device / kinds.unit(lane);
    if (wanted >= whole_opening) {
      for (const auto* slot : best_whole(lane, wanted / whole_device, openings, wishes))
        shares.push_back({slot->report.id});
    } else if (const auto part = static_cast<std::int32_t>(wanted); part > 0) {
      shares.push_back({fullest_that_fits(lane, part, openings, wishes).report.id,
                        static_cast<std::uint32_t>(part)});
    }
  }
  return shares;
}

void DeviceBook::book(std::span<const DeviceShare> shares) {
  for (const auto& share : shares) {
    if (auto* slot = find(share.id)) slot->booked += share.thousandths;
  }
}

void DeviceBook::give_back(std::span<const DeviceShare> shares) {
  for (const auto& share : shares) {
    // A device that vanished and came back has lost its bookings.
    if (auto* slot = find(share.id)) slot->booked -= std::min(slot->booked, share.thousandths);
  }
  choose_aside();
}

Slot* DeviceBook::find(std::string_view id) {
  const auto at = index_of(id);
  return at ? &slots_[*at] : nullptr;
}

// The fullest, so that whole devices stay free for the tasks that cannot share.
const Slot& DeviceBook::fullest_that_fits(Lane lane, std::int32_t thousandths,
                                          const Openings& openings,
                                          const DeviceWishes& wishes) const {
  auto fullest = slots_.size();
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    if (!suits(slots_[at], lane, wishes) || openings[at] < thousandths) continue;
    if (fullest == slots_.size() || openings[at] < openings[fullest]) fullest = at;
  }
  HEDDLE_ASSERT(fullest < slots_.size());
  return slots_[fullest];
}

DeviceBook::Choice DeviceBook::best_whole(Lane lane, std::size_t count, const Openings& openings,
                                          const DeviceWishes& wishes) const {
  Choice free;
  for (std::size_t at = 0; at < slots_.size(); ++at) {
    if (suits(slots_[at], lane, wishes) && openings[at] == whole_opening)
      free.push_back(&slots_[at]);
  }
  HEDDLE_ASSERT(count <= free.size());

  if (lane == lane::fpga && !wishes.bitstream.empty()) {
    std::ranges::stable_sort(free, {}, [&](auto* slot) { return programming_cost(*slot, wishes); });
    free.resize(count);
    return free;
  }
  if (wishes.spacing == Spacing::packed) {
    if (auto chosen = advised(free, count); !chosen.empty()) return chosen;
  }

  std::vector<const wire::DeviceReport*> reports;
  reports.reserve(free.size());
  for (const auto* slot : free) reports.push_back(&slot->report);
  Choice chosen;
  for (const auto at : pick_by_links(reports, count, wishes.spacing)) chosen.push_back(free[at]);
  return chosen;
}

// A plugin's choice may be out of date, so it stands only if all of it is still free.
DeviceBook::Choice DeviceBook::advised(const Choice& free, std::size_t count) const {
  const auto advice = advice_.find(free.front()->report.type);
  if (advice == advice_.end()) return {};
  for (const auto& ids : advice->second) {
    if (ids.size() != count) continue;
    Choice chosen;
    std::ranges::copy_if(free, std::back_inserter(chosen), [&](const Slot* slot) {
      return std::ranges::find(ids, slot->report.id) != ids.end();
    });
    if (chosen.size() == count) return chosen;
  }
  return {};
}

}  // namespace heddle
