#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/state/constraints.hpp"
#include "actors/queue/state/room.hpp"
#include "protocol/model/allocation.hpp"

// What the root and a leaf say to each other in a turn.
namespace heddle {

/// A node, offered to one leaf.
struct NodeOffer {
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
  Access access;
  AppId app = 0;
  int priority = 0;
  std::uint32_t number = 0;
  PartitionId asked_in = unlabelled;
  std::optional<NodeId> traded;  ///< Where it gives up a reservation in return.
  std::optional<NodeId> spare;   ///< Where it has a reservation that it no longer needs.
  Resource size;
  /// For a grant that gains nothing from this node: where else the root may put it. They are the
  /// leaf's, which changes nothing until the root next consults it.
  const Constraints* movable_within = nullptr;
  bool last_resort = false;  ///< As in a `Grant`.
};

struct Pass {
  BlockedHeadroom blocked;
};

/// What a leaf does with several nodes at once, or with room that is not free yet.
struct Plan {
  enum class Kind : std::uint8_t {
    start,     ///< Grants, which use up the application's nomination.
    nominate,  ///< Nominated slots. A hold replaces the one before, and promises add up.
    withdraw,  ///< Nominated slots that are no longer wanted.
  };

  Kind kind = Kind::start;
  Nomination::Kind nomination = Nomination::Kind::hold;
  Charge charge;  ///< Of each task. The grants' numbers count up from its.
  int priority = 0;
  PartitionId asked_in = unlabelled;
  Locality level = Locality::any;
  std::vector<Placement> placements;
  std::vector<GrantId> victims;
  std::optional<NodeId> spare;  ///< As in a `Proposal`.
  bool last_resort = false;     ///< As in a `Grant`.
};

/// An application's place in its leaf. Smaller goes first, and ids are in order of submission.
using Rank = std::pair<double, AppId>;
/// Under `least_used`, the place of all of one user's applications. Otherwise they share one.
using UserRank = std::pair<double, std::uint64_t>;
using Position = std::pair<UserRank, Rank>;

/// Has a leaf look over the whole cluster for the applications that offers alone do not serve.
struct Review {
  TimePoint now;
  AppId only = 0;  ///< If it is just that room has come free for this one's nomination.
  // How far it has come: first through the leaf's nominations, then through its lineup.
  AppId from_nomination = 0;
  std::optional<Position> from_rank;
  Resource about_to_start;   ///< In the leaf, by ordinary offers.
  std::size_t examined = 0;  ///< Nodes, tasks and applications: what the review has cost so far.
};

/// With a plan, the review goes on once the root has carried that out.
struct Reviewed {
  Review progress;
  std::optional<Plan> plan;
};

/// What a leaf tells a round of YARN's preemption. Amounts are by partition.
struct PendingDemand {
  std::vector<Resource> demand;  ///< What is pending, as far as users' limits allow it.
  std::vector<Resource> net;     ///< The same, less what is reserved for it.
  std::vector<AppId> app_order;
};

/// An `Ask` that has been validated and normalised.
struct Request {
  int priority = 0;
  Resource size;
  PartitionId partition = unlabelled;
  std::vector<Ask::Count> counts;
};

/// How long an application's tasks may run.
struct Timing {
  std::chrono::milliseconds limit{0};  ///< Zero is none.
  std::optional<std::chrono::milliseconds>
      lifetime;             ///< From a grant to its end, if that is known.
  bool by_default = false;  ///< The limit is the queue's choice.
  bool exempt = false;      ///< From the queue's maximum.
};

/// A change to an application that has passed the root's checks.
struct Revised {
  AppId app = 0;
  int priority = 0;
  std::optional<Timing> timing;
};

/// A submission that has passed the root's checks.
struct NewApp {
  AppId app = 0;
  std::string user;
  int priority = 0;
  bool native = false;
  bool has_master = false;
  bool gang = false;
  Timing timing;
  Resource size;  ///< Of a native job's tasks, or else of the master.
  PartitionId partition = unlabelled;
  Constraints constraints;
  bool restored = false;
  bool asks_for_master = false;                        ///< By itself, when it is ready to.
  std::vector<std::pair<PartitionId, Resource>> held;  ///< The grants of a restored job.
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

/// How a leaf stands after a change.
struct LeafReport {
  QueueId leaf = 0;
  std::vector<Pending> pending;  ///< By partition.
  std::vector<AppId> activated;
  std::vector<NodeId> unreserved;
  PendingDemand appetite;
};

}  // namespace heddle
