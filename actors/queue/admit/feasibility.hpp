#pragma once

#include <optional>
#include <set>
#include <string>

#include "actors/queue/state/ledger.hpp"
#include "heddle/error.hpp"

namespace heddle {

/// One container or a gang of them, and where they may go. A gang stays in one partition.
struct Need {
  Resource size;
  PartitionId partition = unlabelled;
  const Constraints& constraints;
  std::int64_t count = 1;
};

/// Whether the node is in the need's partition, or lends itself to it.
bool serves(const Ledger& ledger, const SchedulerNode& node, const Need& need);
/// Whether the node could hold it if it were empty and all its devices were healthy.
bool could_hold(const Ledger& ledger, const SchedulerNode& node, const Need& need);
/// The partitions that have enough such nodes which take offers, with healthy devices.
std::set<PartitionId> open_partitions(const Ledger& ledger, const Need& need);

/// If no known node could ever hold it, why not.
std::optional<Cause> why_never_fits(const Ledger& ledger, const Need& need);
/// The same, if it is the maximum of the leaf or of a queue above that is too small.
std::optional<Cause> why_above_maximum(const Ledger& ledger, QueueId leaf, const Need& need);

/// What a gang's user may never pass in the leaf but by one task, if its configuration says.
std::optional<Resource> user_cap(const Ledger& ledger, QueueId leaf, PartitionId partition,
                                 const std::string& user);
/// If a gang could never run in that leaf although one of its members could, why not.
std::optional<Cause> why_gang_never_fits(const Ledger& ledger, QueueId leaf, const Need& need,
                                         const std::string& user);

}  // namespace heddle
