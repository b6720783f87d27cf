#pragma once

#include <span>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// Which of the room that a node keeps for others a task may use. None may use what is promised.
struct Access {
  bool reserved = false;
  bool held = false;
};

/// What one node has to give: now, or supposing that some tasks had ended and others begun.
class Room {
 public:
  /// What is free, whoever it is kept for.
  static Room free(const Ledger& ledger, const SchedulerNode& node);
  /// What is free, less what is kept for others.
  static Room open(const Ledger& ledger, const SchedulerNode& node, Access access = {});
  /// What is free, once devices have been scrubbed.
  static Room unbooked(const Ledger& ledger, const SchedulerNode& node);
  /// What will be left when the marked tasks have gone and the promised ones have come.
  static Room unpromised(const Ledger& ledger, const SchedulerNode& node);
  /// All of the node that works.
  static Room healthy(const Ledger& ledger, const SchedulerNode& node);
  static Room whole(const Ledger& ledger, const SchedulerNode& node);

  /// Supposes that the task has ended, or after all that it has not.
  void vacate(const Allocation& allocation) { change(allocation.size(), allocation.devices, +1); }
  void occupy(const Allocation& allocation) { change(allocation.size(), allocation.devices, -1); }
  void set_aside(const NominatedSlot& slot);
  void set_aside(std::span<const DeviceShare> devices) { change({}, devices, -1); }
  /// Gives room to a task that fits, and returns its devices.
  std::vector<DeviceShare> take(const Resource& size, const DeviceWishes& wishes);

  const Resource& amounts() const { return amounts_; }
  const NodeDevices::Openings& openings() const { return openings_; }
  /// The most that one task could have.
  Resource most(const DeviceWishes& wishes) const;
  bool fits(const Resource& size, const DeviceWishes& wishes) const;
  /// How many such tasks fit.
  std::int64_t capacity(const Resource& size, const DeviceWishes& wishes) const;
  /// For a slot that has been set aside: whether there was enough for it.
  bool covers(const NominatedSlot& slot) const;

 private:
  Room(const Ledger& ledger, const SchedulerNode& node, const Resource& amounts,
       NodeDevices::Measure measure)
      : ledger_{&ledger},
        devices_{&node.devices},
        amounts_{amounts},
        openings_{node.devices.openings(measure)} {}

  void change(const Resource& size, std::span<const DeviceShare> devices, int sign);

  const Ledger* ledger_;
  const NodeDevices* devices_;
  Resource amounts_;
  NodeDevices::Openings openings_;
};

/// What `size` lacks of `room`. Memory and CPUs count as the calculator says. Devices and other
/// named kinds always do, so that no calculator can over-book them.
inline Resource lacking(const Ledger& ledger, const Resource& size, const Resource& room) {
  auto lack = shortfall(size, room);
  if (!ledger.calculator().dominant) lack[lane::cpus] = 0;
  return lack;
}

inline bool fits_in(const Ledger& ledger, const Resource& size, const Resource& room) {
  for (Lane lane = 0; lane < ledger.kinds().size(); ++lane) {
    if (lane == lane::cpus && !ledger.calculator().dominant) continue;
    if (size[lane] > 0 && size[lane] > room[lane]) return false;
  }
  return true;
}

/// How many times `size` fits in `room`, or enough for any job if it takes nothing.
inline std::int64_t times_in(const Ledger& ledger, const Resource& size, const Resource& room) {
  std::int64_t times = limits::tasks_per_job;
  for (Lane lane = 0; lane < ledger.kinds().size(); ++lane) {
    if (lane == lane::cpus && !ledger.calculator().dominant) continue;
    if (size[lane] > 0) times = std::min(times, room[lane] / size[lane]);
  }
  return std::max<std::int64_t>(times, 0);
}

/// What is free, less what is held for a reservation, apart from the GPUs that are set aside.
inline Resource unreserved(const SchedulerNode& node) {
  if (!node.reservation) return node.free;
  auto held = node.reservation->size;
  if (node.devices.has_aside()) {
    // Until the first of its GPUs comes free, the CPUs beside them may as well work.
    if (!node.devices.has_free_aside() && !node.reservation->lent) return node.free;
    held[lane::gpu] = 0;
  }
  return max_each(node.free - held, {});
}

/// The most that a container with these wishes could have of the node now.
inline Resource room_on(const Ledger& ledger, const SchedulerNode& node,
                        const DeviceWishes& wishes) {
  return Room::free(ledger, node).most(wishes);
}

/// Whether any is free there of each kind that `size` lacks. While every GPU is busy there is
/// nothing to hold, and the CPUs beside them should not idle.
inline bool has_some_of_each(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                             const DeviceWishes& wishes) {
  const auto room = room_on(ledger, node, wishes);
  const auto lack = lacking(ledger, size, room);
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (lack[lane] > 0 && room[lane] <= 0) return false;
  }
  return true;
}

/// The most that the node could give one container with these wishes, once its tasks have ended.
inline Resource healthy_capacity(const Ledger& ledger, const SchedulerNode& node,
                                 const DeviceWishes& wishes) {
  return node.plain + node.devices.healthy(ledger.kinds(), wishes);
}

/// The most that the node could ever give one container with these wishes.
inline Resource capacity_for(const Ledger& ledger, const SchedulerNode& node,
                             const DeviceWishes& wishes) {
  return node.plain + node.devices.suitable(wishes, ledger.kinds());
}

/// Whether the node is ruled out, however much room it has.
inline bool excluded(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                     const Constraints& constraints) {
  const bool kept_for_gpus = ledger.config().keep_gpu_nodes && node.total[lane::gpu] > 0 &&
                             size[lane::gpu] == 0 && !constraints.allow_gpu_nodes;
  return kept_for_gpus || !constraints.allows(*node.site);
}

}  // namespace heddle
