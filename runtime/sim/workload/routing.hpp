#pragma once

#include <span>
#include <string>

#include "protocol/model/config.hpp"
#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {

struct Route {
  std::string match;  ///< A category, user or group, in any letter case. Empty for every job.
  std::string queue;
};

/// Gives each job the queue of the first route that names it, or else the one leaf that is named as
/// its category, or else that of a route for every job. The rest are left to the configuration.
void route_jobs(Workload& workload, const Config& config, std::span<const Route> routes);

}  // namespace heddle::workload
