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

}  // namespace heddle
