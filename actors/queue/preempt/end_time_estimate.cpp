#include "actors/queue/preempt/end_time_estimate.hpp"

#include <algorithm>

namespace heddle {

// A task ends about when others have. One that has far outlived them goes on as long again.
TimePoint Outlook::end_of(const Hold& hold) const {
  const auto& [priority, master, started, ends_by] = hold.tenure;
  if (ends_by != never || !guesses_) return ends_by;
  const auto age = now_ - started;
  const auto usual = ledger_.usual_run();
  return std::max(age > 2 * usual ? now_ + age : started + usual, now_ + TimePoint::duration{1});
}

std::vector<const Hold*> Outlook::departures(const NodeBook& node) const {
  std::vector<const Hold*> holds;
  holds.reserve(node.holds.size());
  for (const auto& hold : node.holds) holds.push_back(&hold);
  std::ranges::sort(holds, {},
                    [this](const Hold* hold) { return std::pair{end_of(*hold), hold->serial}; });
  return holds;
}

TimePoint Outlook::first_moment(const NodeBook& node, Room room, auto suffices) const {
  if (suffices(room)) return now_;
  for (const auto* hold : departures(node)) {
    room.vacate(*hold);
    if (suffices(room)) return end_of(*hold);
  }
  return never;
}

TimePoint Outlook::room_for(const NodeBook& node, const Resource& size,
                            const DeviceWishes& wishes) const {
  return first_moment(node, Room::unbooked(ledger_, node),
                      [&](const Room& room) { return room.fits(size, wishes); });
}

TimePoint Outlook::room_for_reservation(const NodeBook& node) const {
  if (std::ranges::any_of(node.earmarks, &Earmark::promised)) return never;
  return room_for(node, node.reservation.value().size, node.devices.aside_wishes());
}

TimePoint Outlook::room_for_hold(const NodeBook& node) const {
  if (!guesses_ && overtakes_holds(node)) return never;

  auto room = Room::unbooked(ledger_, node);
  for (const auto& earmark : node.earmarks) {
    if (!earmark.promised) room.set_aside(earmark);
  }
  return first_moment(node, room, [&](const Room& left) {
    return std::ranges::all_of(node.earmarks, [&](const Earmark& earmark) {
      return earmark.promised || left.covers(earmark);
    });
  });
}

bool overtakes_holds(const NodeBook& node) {
  return node.reservation || std::ranges::any_of(node.earmarks, &Earmark::promised);
}

Access access_for(const Ledger& ledger, const NodeBook& node, Lifetime lifetime, TimePoint now) {
  if (!lifetime || ledger.follows_yarn()) return {};
  // The tasks in the way may go at their TERM, and so this much before their latest end.
  const auto margin = ledger.config().kill_grace;
  const auto ends_before = [&](TimePoint needed) {
    return needed != never && now + *lifetime + margin <= needed;
  };
  const auto* hold = ledger.gang_hold();
  return {.reserved =
              node.reservation && ends_before(Outlook::certain(ledger).room_for_reservation(node)),
          .held = hold != nullptr && ends_before(hold->ready)};
}

}  // namespace heddle
