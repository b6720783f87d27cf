#pragma once

#include <optional>
#include <vector>

#include "protocol/wire.hpp"

namespace heddle {

struct AttemptRecord {
  wire::Attempt attempt;
  bool again = false;               ///< It has ended, and its task waits for another attempt.
  std::uint32_t failures = 0;       ///< The retries that its task has used.
  std::vector<DeviceShare> shares;  ///< While it runs.
};

/// A gang runs in rounds, each of which is one attempt of every task.
struct GangStanding {
  std::optional<TaskStatus> stopped_by;  ///< The member whose end is stopping this round.
  bool excused = false;                  ///< A member of this round was lost or preempted.
  std::uint32_t failures = 0;            ///< The retries that the gang has used.
  std::uint32_t repeated = 0;            ///< The last round that has been called off for another.
};

struct JobStanding {
  JobSummary summary;
  bool cancelled = false;
  std::optional<TaskStatus> first_failure;
  GangStanding gang;
};

/// What has happened to a job since its last update. With each task's latest attempt, it is all
/// that a new manager needs in order to go on.
struct JobUpdate {
  JobStanding standing;
  std::vector<AttemptRecord> attempts;  ///< Each as it begins, and again as it ends.
};

}  // namespace heddle
