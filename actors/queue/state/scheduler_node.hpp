#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/state/node_devices.hpp"
#include "actors/queue/state/queue_tree.hpp"
#include "actors/queue/types.hpp"

namespace heddle {

/// What a grant or a reservation is charged to.
struct Charge {
  AppId app = 0;
  QueueId leaf = 0;
  PartitionId partition = unlabelled;
  std::uint32_t number = 0;
  Resource size;
};

/// On a task that is being preempted.
struct Mark {
  AppId beneficiary = 0;
  TimePoint due = never;  ///< Of the kill, once notice has been given.
  bool evicted = false;   ///< Past sparing.
};

/// What a task is to those who would like its room.
struct RunInfo {
  int priority = 0;  ///< Of the request, within its application.
  bool master = false;
  TimePoint started;
  TimePoint ends_by = never;  ///< By its time limit.
};

/// A grant in force. There are more of these than of anything else, so equal sizes are shared.
struct Allocation {
  std::uint64_t serial = 0;
  AppId app = 0;
  QueueId leaf = 0;
  PartitionId partition = unlabelled;
  std::uint32_t number = 0;
  std::shared_ptr<const Resource> shared_size;
  std::optional<Mark> mark;
  std::vector<DeviceShare> devices;
  RunInfo run;

  const Resource& size() const { return *shared_size; }
  Charge charge() const { return {app, leaf, partition, number, size()}; }
};

struct Reservation : Charge {
  int priority = 0;
  std::uint64_t since = 0;  ///< The serial of the last grant before it.
  bool lent = false;        ///< A short task has been let into its room.
};

/// The room for one task of a `Nomination`, which others leave alone as it comes free.
struct NominatedSlot {
  AppId app = 0;
  bool promised = false;  ///< By a preemption. Otherwise it is held for a gang.
  Resource size;
  std::vector<DeviceShare> devices;
};

struct SchedulerNode {
  std::shared_ptr<const Site> site;  ///< Null in a slot that is vacant.
  bool names_its_rack = false;
  PartitionId partition = unlabelled;
  bool counted = false;  ///< In the totals. A node that has been given up is only listed.
  NodeCondition condition;
  Resource total;
  Resource free;
  Resource plain;  ///< The part of the total that is not devices.
  std::optional<Reservation> reservation;
  std::vector<NominatedSlot> nominated;  ///< The oldest first.
  std::vector<Allocation> allocations;
  NodeDevices devices;
  std::vector<std::string> enforces;

  const std::string& name() const { return site->host.name; }
  bool takes_offers() const { return counted && condition.open; }
};

}  // namespace heddle
