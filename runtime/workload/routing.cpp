#include "runtime/workload/routing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "protocol/text.hpp"

namespace heddle::workload {
namespace {

void list_leaves(const QueueConfig& queue, std::map<std::string, std::string>& paths) {
  if (queue.is_leaf()) paths.try_emplace(to_lower(queue.name), queue.path);
  for (const auto& child : queue.children) list_leaves(child, paths);
}

bool names(const Route& route, const Job& job) {
  const auto match = to_lower(route.match);
  return !match.empty() && (match == to_lower(job.category) || match == to_lower(job.user) ||
                            match == to_lower(job.group));
}

}  // namespace

void route_jobs(Workload& workload, const Config& config, std::span<const Route> routes) {
  std::map<std::string, std::string> leaves;
  list_leaves(config.root, leaves);
  const auto for_all = std::ranges::find(routes, "", &Route::match);

  std::set<const Route*> used;
  for (auto& job : workload.jobs) {
    const auto route = std::ranges::find_if(routes, [&](auto& each) { return names(each, job); });
    if (route != routes.end()) {
      job.queue = route->queue;
      used.insert(&*route);
    } else if (const auto leaf = leaves.find(to_lower(job.category)); leaf != leaves.end()) {
      job.queue = leaf->second;
    } else if (for_all != routes.end()) {
      job.queue = for_all->queue;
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
