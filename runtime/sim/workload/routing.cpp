#include "runtime/sim/workload/routing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle::workload {
namespace {

/// The paths of the leaves that have each name, in lower case.
using Leaves = std::map<std::string, std::vector<std::string>>;

void list_leaves(const QueueConfig& queue, Leaves& paths) {
  if (queue.is_leaf()) paths[to_lower(queue.name)].push_back(queue.path);
  for (const auto& child : queue.children) list_leaves(child, paths);
}

bool names(const Route& route, const Job& job) {
  const auto match = to_lower(route.match);
  return !match.empty() && (match == to_lower(job.category) || match == to_lower(job.user) ||
                            match == to_lower(job.group));
}

}  // namespace

void route_jobs(Workload& workload, const Config& config, std::span<const Route> routes) {
  Leaves leaves;
  list_leaves(config.root, leaves);
  const auto for_all = std::ranges::find(routes, "", &Route::match);

  std::set<const Route*> used;
  std::set<std::string> ambiguous;
  for (auto& job : workload.jobs) {
    const auto route = std::ranges::find_if(routes, [&](auto& each) { return names(each, job); });
    if (route != routes.end()) {
      job.queue = route->queue;
      used.insert(&*route);
      continue;
    }
    if (for_all != routes.end()) job.queue = for_all->queue;
    const auto named = leaves.find(to_lower(job.category));
    if (named == leaves.end()) continue;
    const auto& [name, paths] = *named;
    if (paths.size() == 1) {
      job.queue = paths.front();
    } else if (ambiguous.insert(name).second) {
      workload.warnings.push_back(fmt::format(
          "the category {} chooses no queue, since it names {}; pick one with --queue {}=QUEUE",
          quote(job.category), enumerate(paths, "and"), printable(job.category)));
    }
  }
  for (const auto& route : routes) {
    if (route.match.empty() || used.contains(&route)) continue;
    workload.warnings.push_back(
        fmt::format("--queue sends no job to {} for being {}, as a category, user or group",
                    quote(route.queue), quote(route.match)));
  }
}

}  // namespace heddle::workload
