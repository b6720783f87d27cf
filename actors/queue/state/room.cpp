#include "actors/queue/state/room.hpp"

#include "actors/queue/allocate/fit.hpp"

namespace heddle {

using Slot = DeviceBook::Slot;

Room Room::free(const Ledger& ledger, const NodeBook& node) {
  return {ledger, node, node.free, &Slot::available};
}

Room Room::open(const Ledger& ledger, const NodeBook& node, Access access) {
  auto room =
      access.reserved ? free(ledger, node) : Room{ledger, node, unreserved(node), &Slot::open};
  for (const auto& earmark : node.earmarks) {
    if (earmark.promised || !access.held) room.set_aside(earmark);
  }
  return room;
}

Room Room::unbooked(const Ledger& ledger, const NodeBook& node) {
  return {ledger, node, node.free, &Slot::unbooked};
}

Room Room::unpromised(const Ledger& ledger, const NodeBook& node) {
  auto room = unbooked(ledger, node);
  for (const auto& hold : node.holds) {
    if (hold.mark) room.vacate(hold);
  }
  for (const auto& earmark : node.earmarks) {
    if (earmark.promised) room.set_aside(earmark);
  }
  return room;
}

Room Room::healthy(const Ledger& ledger, const NodeBook& node) {
  return {ledger, node, node.total, &Slot::whole_if_healthy};
}

Room Room::whole(const Ledger& ledger, const NodeBook& node) {
  return {ledger, node, capacity_for(ledger, node, {}), &Slot::whole};
}

// It names its devices, so their count must not keep tasks off the others.
void Room::set_aside(const Earmark& earmark) {
  auto size = earmark.size;
  for (const auto lane : devices_->lanes()) size[lane] = 0;
  change(size, earmark.devices, -1);
}

std::vector<DeviceShare> Room::take(const Resource& size, const DeviceWishes& wishes) {
  auto shares = devices_->pick(size, openings_, wishes, ledger_->kinds());
  change(size, shares, -1);
  return shares;
}

Resource Room::most(const DeviceWishes& wishes) const {
  return devices_->within(amounts_, openings_, wishes, ledger_->kinds());
}

bool Room::fits(const Resource& size, const DeviceWishes& wishes) const {
  return fits_in(*ledger_, size, amounts_) &&
         (openings_.empty() || fits_in(*ledger_, size, most(wishes)));
}

std::int64_t Room::capacity(const Resource& size, const DeviceWishes& wishes) const {
  return std::min(times_in(*ledger_, size, amounts_),
                  devices_->suffice_for(size, openings_, wishes, ledger_->kinds()));
}

bool Room::covers(const Earmark& earmark) const {
  const auto is_covered = [&](const DeviceShare& share) {
    const auto at = devices_->index_of(share.id);
    return at && openings_[*at] >= 0;
  };
  return fits_in(*ledger_, earmark.size, amounts_ + earmark.size) &&
         std::ranges::all_of(earmark.devices, is_covered);
}

void Room::change(const Resource& size, std::span<const DeviceShare> devices, int sign) {
  amounts_ += size * sign;
  for (const auto& [id, thousandths] : devices) {
    const auto at = devices_->index_of(id);
    // A device that fails under its task is of no use after it.
    if (!at || (sign > 0 && devices_->slots()[*at].whole_if_healthy() == 0)) continue;
    openings_[*at] += sign * static_cast<std::int32_t>(thousandths);
  }
}

}  // namespace heddle
