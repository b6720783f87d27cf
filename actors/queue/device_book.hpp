#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "actors/queue/constraints.hpp"
#include "protocol/kinds.hpp"
#include "protocol/wire.hpp"

namespace heddle {

/// One node's devices as its agent reports them, and the share of each that is granted.
class DeviceBook {
 public:
  struct Slot {
    wire::DeviceReport report;
    Lane lane = lane::gpu;
    std::string model;         ///< In lower case.
    std::uint32_t booked = 0;  ///< In thousandths.
    std::uint32_t aside = 0;   ///< For the node's reservation, as it comes free.

    /// A device that is being scrubbed has no holder, but only its own report frees it.
    std::uint32_t available() const;
    std::uint32_t open() const { return available() - std::min(available(), aside); }
  };

  /// Devices that were there before keep their bookings.
  void replace(std::span<const wire::DeviceReport> reports, Kinds& kinds);
  void update(const wire::DeviceReport& report);
  void advise(wire::DeviceAdvice advice);

  std::span<const Slot> slots() const { return slots_; }
  Resource healthy(const Kinds& kinds, const DeviceWishes& wishes = {}) const;
  /// The devices that would suit, whoever holds them and whatever their health.
  Resource suitable(const DeviceWishes& wishes, const Kinds& kinds) const;
  /// `room`, with each kind of device cut to the most that one task could have of it now.
  Resource within(Resource room, const DeviceWishes& wishes, const Kinds& kinds) const;
  /// The same, without the GPUs that are set aside.
  Resource within_rest(Resource room, const DeviceWishes& wishes, const Kinds& kinds) const;

  /// A count cannot say which GPUs a reservation holds, where they differ in model or are partly
  /// shared. So the emptiest that suit it are set aside, until this is called for none.
  void set_aside(std::int64_t thousandths, const DeviceWishes& wishes);
  /// Whether any is set aside, and whether one of those has come free.
  bool has_aside() const;
  bool has_free_aside() const;
  /// Whether a task with these wishes could use the device once it is given back.
  bool would_suit(const DeviceShare& share, const DeviceWishes& wishes) const;

  /// Picks and books the devices for a size that fits `within_rest`.
  std::vector<DeviceShare> take(const Resource& size, const DeviceWishes& wishes,
                                const Kinds& kinds);
  /// Books the devices that a running task has already.
  void take_back(std::span<const DeviceShare> shares);
  void give_back(std::span<const DeviceShare> shares);

 private:
  Resource cut(Resource room, const DeviceWishes& wishes, const Kinds& kinds,
               std::uint32_t (Slot::*share)() const) const;
  void choose_aside();
  Slot* find(std::string_view id);
  Slot* fullest_that_fits(Lane lane, std::uint32_t thousandths, const DeviceWishes& wishes);
  std::vector<Slot*> best_whole(Lane lane, std::size_t count, const DeviceWishes& wishes);
  std::vector<Slot*> advised(std::span<Slot* const> free, std::size_t count) const;

  std::vector<Slot> slots_;
  std::vector<Lane> lanes_;  ///< The kinds among them.
  std::int64_t aside_thousandths_ = 0;
  DeviceWishes aside_wishes_;
  std::map<std::string, std::vector<std::vector<std::string>>> advice_;
};

}  // namespace heddle
