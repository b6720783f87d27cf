#pragma once

#include "actors/queue/state/room.hpp"

// Whether a container fits a node.
namespace heddle {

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
