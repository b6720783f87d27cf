#pragma once

#include <set>
#include <utility>
#include <vector>

#include "actors/queue/exchange.hpp"
#include "actors/queue/preempt/end_time_estimate.hpp"
#include "actors/queue/state/avoidance.hpp"
#include "actors/queue/state/demand.hpp"
#include "actors/queue/state/users.hpp"

namespace heddle {

/// An application, as its leaf knows it: asks, not tasks.
struct SchedulerApp {
  /// Where some node could take a native job's task, or they all its gang, as of one version of the
  /// ledger.
  struct Feasible {
    std::uint64_t version = 0;
    std::set<PartitionId> partitions;
  };

  AppId id = 0;
  User* user = nullptr;
  int priority = 0;
  bool native = false;
  bool gang = false;
  bool active = false;
  bool asking = false;
  bool waits_for_master = false;
  std::vector<Demand> demands;  ///< By priority, the lowest number first.
  Constraints constraints;
  Avoidance avoidance;
  Timing timing;
  bool barred = false;  ///< Its time limit is above the maximum that the queue now has.
  Rank rank;
  bool ranked_by_user = false;  ///< It stands in its user's band.
  std::uint32_t last_number = 0;
  std::int64_t running_memory = 0;
  ByPartition<Resource> reserved;
  Resource master;  ///< Counts against the limits on masters while it is active.
  PartitionId master_partition = unlabelled;
  mutable Feasible feasible;  ///< Kept, because it takes a look at every node.
  /// The ledger's room version, and the partition, in which its gang last looked for room.
  mutable std::pair<std::uint64_t, PartitionId> last_look;

  UserRank user_rank() const { return ranked_by_user ? user->user_rank : UserRank{}; }
  bool outstanding() const { return std::ranges::any_of(demands, &Demand::outstanding); }

  /// How many of the demand's containers start together.
  std::int64_t at_once(const Demand& demand) const { return gang ? demand.wanted() : 1; }

  Demand& demand(int demand_priority) {
    const auto found = std::ranges::lower_bound(demands, demand_priority, {}, &Demand::priority);
    if (found != demands.end() && found->priority == demand_priority) return *found;
    return *demands.insert(found, {.priority = demand_priority});
  }
};

}  // namespace heddle
