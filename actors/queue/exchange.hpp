#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/constraints.hpp"
#include "actors/queue/queue_tree.hpp"
#include "protocol/allocation.hpp"

// What the root and a leaf say to each other in a turn.
namespace heddle {

/// A node, offered to one leaf.
struct Visit {
  enum class Purpose : std::uint8_t {
    own,          ///< To requests for the node's partition.
    borrowing,    ///< To unlabelled requests, although the node has a label.
    reservation,  ///< To the application that has reserved it.
  };

  NodeId node = 0;
  Purpose purpose = Purpose::own;
  bool counts = true;  ///< Whether passing it up is a missed opportunity.
  TimePoint now;
  Resource limit;
};

/// What a leaf does with a node. It has booked its own side, and the root books the rest.
struct Proposal {
  enum class Kind : std::uint8_t {
    grant,
    reserve,
    fulfil,  ///< The node's reservation becomes a grant.
    drop,    ///< The node's reservation is no longer wanted.
  };

  Kind kind = Kind::grant;
  bool refused = false;  ///< It failed the last check of limits, but uses up part of the heartbeat.
  Locality level = Locality::any;
  AppId app = 0;
  int priority = 0;
  std::uint32_t number = 0;
  PartitionId asked_in = unlabelled;
  std::optional<NodeId> traded;  ///< Where it gives up a reservation in return.
  std::optional<NodeId> spare;   ///< Where it has a reservation that it no longer needs.
  Resource size;
};

struct Pass {
  Claim claim;
};

/// An `Ask` that has been validated and normalised.
struct Request {
  int priority = 0;
  Resource size;
  PartitionId partition = unlabelled;
  std::vector<Ask::Count> counts;
};

/// A submission that has passed the root's checks.
struct Applicant {
  AppId app = 0;
  std::string user;
  int priority = 0;
  bool native = false;
  bool has_master = false;
  Resource size;  ///< Of a native job's tasks, or else of the master.
  PartitionId partition = unlabelled;
  Constraints constraints;
  bool restored = false;
  std::vector<PartitionId> held;  ///< One for each grant that a restored job has.
};

/// A grant or reservation that the root has ended.
struct Freed {
  AppId app = 0;
  PartitionId partition = unlabelled;
  std::optional<NodeId> reserved_on;
  Resource size;
};

struct Pending {
  std::int64_t containers = 0;
  Resource amount;
};

enum class Detail : std::uint8_t { chief_reason, all };

struct Explained {
  AppId app = 0;
  std::vector<Reason> reasons;
};

/// How a leaf stands after a change.
struct LeafReport {
  QueueId leaf = 0;
  std::string refusal;           ///< Of an applicant.
  std::vector<Pending> pending;  ///< By partition.
  std::vector<AppId> activated;
  std::vector<NodeId> unreserved;
  std::vector<Explained> explained;
};

}  // namespace heddle
