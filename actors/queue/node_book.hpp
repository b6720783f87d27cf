#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/device_book.hpp"
#include "actors/queue/queue_tree.hpp"
#include "heddle/cluster.hpp"
#include "protocol/allocation.hpp"

namespace heddle {

/// What a grant or a reservation is charged to.
struct Charge {
  AppId app = 0;
  QueueId leaf = 0;
  PartitionId partition = unlabelled;
  std::uint32_t number = 0;
  Resource size;
};

struct Hold : Charge {
  std::uint64_t serial = 0;
  std::vector<DeviceShare> devices;
};

struct Reservation : Charge {
  int priority = 0;
};

/// How a node's actor judges it.
struct NodeCondition {
  NodeState state = NodeState::ready;
  std::string reason;
  bool open = false;  ///< To offers. A node that is ready may still be stopping stale attempts.
  bool operator==(const NodeCondition&) const = default;
};

struct NodeBook {
  std::shared_ptr<const Site> site;  ///< Null in a slot that is vacant.
  bool names_its_rack = false;
  PartitionId partition = unlabelled;
  bool counted = false;  ///< In the totals. A node that has been given up is only listed.
  NodeCondition condition;
  Resource total;
  Resource free;
  Resource plain;  ///< The part of the total that is not devices.
  std::optional<Reservation> reservation;
  std::vector<Hold> holds;
  DeviceBook devices;
  std::vector<std::string> enforces;

  const std::string& name() const { return site->host.name; }
  bool takes_offers() const { return counted && condition.open; }
};

}  // namespace heddle
