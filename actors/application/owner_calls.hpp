#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "protocol/model/allocation.hpp"
#include "protocol/model/job_update.hpp"

// What a job's user, or an application's outside owner, asks of its driver.
namespace heddle {

/// A client's request, such as `wire::Hold`, that has passed the manager's checks.
struct Amendment {
  wire::Body request;
  std::string user;
  bool privileged = false;
};

/// Runs tasks again that have ended for good.
struct Rerun {
  TaskSet tasks;
  JobUpdate history;  ///< As for `Driver::restore`.
  std::optional<std::chrono::milliseconds> time_limit;
  bool privileged = false;
  std::shared_ptr<const JobSpec> spec;  ///< If the text of the script has changed.
};

/// An outside owner's heartbeat. It also shows that the last `Delivery` has arrived.
struct Allocate {
  DemandChange demand;
  std::vector<std::uint32_t> releases;
};

struct StartContainer {
  std::uint32_t task = 0;
  std::string node;
  std::map<std::string, std::string> env;
};

/// A master registers with its address, and unregisters with the application's ending.
using OwnerRequest = std::variant<MasterAddress, Allocate, StartContainer, Ending>;

/// What an outside owner has yet to hear.
struct Delivery {
  std::vector<std::uint32_t> granted;
  std::vector<std::uint32_t> ended;
  std::map<std::uint32_t, bool> warned;  ///< Of preemption, and whether that is certain.
  bool superseded = false;               ///< The caller's attempt is over, so nothing was done.
};

}  // namespace heddle
