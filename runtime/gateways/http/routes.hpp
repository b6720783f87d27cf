#pragma once

#include <set>

#include "runtime/gateways/http/exchange.hpp"
#include "runtime/gateways/http/history.hpp"
#include "runtime/manager/context.hpp"

// The API's routes, which openapi.yaml describes. What every user may see is read in place. All
// else is a call to the manager, which decides who may.
namespace heddle::http {

/// What the routes read.
struct Context {
  ManagerContext& manager;
  History history{manager.loop, manager.status};
  std::vector<std::string> managers;  ///< Their pages, where there are elections.
};

struct Route {
  std::string_view method;
  std::string_view path;        ///< Below /api/v1, with * for a segment that varies.
  std::string_view parameters;  ///< Of its query, with blanks between.
  void (*serve)(const Context&, Exchange&);
};

std::span<const Route> job_routes();
std::span<const Route> task_routes();
std::span<const Route> cluster_routes();
std::span<const Route> admin_routes();

/// Calls `use` with a recent survey of the cluster.
void survey(const Context& context, auto use) {
  context.manager.status.recent([use](const StatusCache::Status& status) { use(*status); });
}

/// The job that is the first operand. Throws `Error`.
const JobRecord& job_in(const Context& context, const Exchange& exchange);
/// Those that the parameter `state` names, if it is there. Throws `Error`.
std::optional<std::set<State>> states_in(const Exchange& exchange);
/// The parameter `search`, for `mentions`.
std::string search_in(const Exchange& exchange);

}  // namespace heddle::http
