#include "actors/queue/device_book.hpp"

#include <algorithm>
#include <utility>

#include "protocol/assert.hpp"
#include "protocol/text.hpp"

namespace heddle {
namespace {

using Slot = DeviceBook::Slot;

bool suits(const Slot& slot, Lane lane, const DeviceWishes& wishes) {
  return slot.lane == lane &&
         (lane != lane::gpu || slot.model.find(wishes.gpu_model) != std::string::npos);
}

/// Programming takes minutes: first the boards that hold the bitstream, then the blank ones.
int programming_cost(const Slot& slot, const DeviceWishes& wishes) {
  if (slot.report.bitstream == wishes.bitstream) return 0;
  return slot.report.bitstream.empty() ? 1 : 2;
}

}  // namespace

std::uint32_t DeviceBook::Slot::available() const {
  const bool in_service = report.state == DeviceState::free ||
                          report.state == DeviceState::preparing ||
                          report.state == DeviceState::in_use;
  return in_service ? whole_device - booked : 0;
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

Resource DeviceBook::cut(Resource room, const DeviceWishes& wishes, const Kinds& kinds,
                         std::uint32_t (Slot::*share)() const) const {
  for (const auto lane : lanes_) {
    std::int64_t whole = 0;
    std::int64_t largest_part = 0;
    for (const auto& slot : slots_) {
      if (!suits(slot, lane, wishes)) continue;
      const auto part = (slot.*share)();
      if (part == whole_device) whole += whole_device;
      largest_part = std::max<std::int64_t>(largest_part, part);
    }
    room[lane] =
        std::min(room[lane], std::max(whole, largest_part) * kinds.unit(lane) / whole_device);
  }
  return room;
}

Resource DeviceBook::within(Resource room, const DeviceWishes& wishes, const Kinds& kinds) const {
  return cut(room, wishes, kinds, &Slot::available);
}

Resource DeviceBook::within_rest(Resource room, const DeviceWishes& wishes,
                                 const Kinds& kinds) const {
  return cut(room, wishes, kinds, &Slot::open);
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

std::vector<DeviceShare> DeviceBook::take(const Resource& size, const DeviceWishes& wishes,
                                          const Kinds& kinds) {
  std::vector<DeviceShare> shares;
  const auto book = [&](Slot* slot, std::uint32_t thousandths) {
    HEDDLE_ASSERT(slot != nullptr && thousandths <= slot->available());
    slot->booked += thousandths;
    shares.push_back({slot->report.id, thousandths});
  };

  for (const auto lane : lanes_) {
    const auto wanted = size[lane] * whole_device / kinds.unit(lane);
    if (std::cmp_greater_equal(wanted, whole_device)) {
      for (auto* slot : best_whole(lane, wanted / whole_device, wishes)) book(slot, whole_device);
    } else if (const auto part = static_cast<std::uint32_t>(wanted); part > 0) {
      book(fullest_that_fits(lane, part, wishes), part);
    }
  }
  return shares;
}

void DeviceBook::take_back(std::span<const DeviceShare> shares) {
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
  const auto found = std::ranges::find_if(slots_, [&](auto& slot) { return slot.report.id == id; });
  return found == slots_.end() ? nullptr : &*found;
}

// The fullest, so that whole devices stay free for the tasks that cannot share.
Slot* DeviceBook::fullest_that_fits(Lane lane, std::uint32_t thousandths,
                                    const DeviceWishes& wishes) {
  Slot* fullest = nullptr;
  for (auto& slot : slots_) {
    if (!suits(slot, lane, wishes) || slot.open() < thousandths) continue;
    if (!fullest || slot.open() < fullest->open()) fullest = &slot;
  }
  return fullest;
}

std::vector<Slot*> DeviceBook::best_whole(Lane lane, std::size_t count,
                                          const DeviceWishes& wishes) {
  std::vector<Slot*> free;
  for (auto& slot : slots_) {
    if (suits(slot, lane, wishes) && slot.open() == whole_device) free.push_back(&slot);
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
  std::vector<Slot*> chosen;
  for (const auto at : pick_by_links(reports, count, wishes.spacing)) chosen.push_back(free[at]);
  return chosen;
}

// A plugin's choice may be out of date, so it stands only if all of it is still free.
std::vector<Slot*> DeviceBook::advised(std::span<Slot* const> free, std::size_t count) const {
  const auto advice = advice_.find(free.front()->report.type);
  if (advice == advice_.end()) return {};
  for (const auto& ids : advice->second) {
    if (ids.size() != count) continue;
    std::vector<Slot*> chosen;
    std::ranges::copy_if(free, std::back_inserter(chosen), [&](const Slot* slot) {
      return std::ranges::find(ids, slot->report.id) != ids.end();
    });
    if (chosen.size() == count) return chosen;
  }
  return {};
}

}  // namespace heddle
