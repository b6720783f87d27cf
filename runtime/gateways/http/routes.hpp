#pragma once

#include <set>

#include "runtime/gateways/http/exchange.hpp"
#include "runtime/gateways/http/status_cache.hpp"
#include "runtime/manager/store/store.hpp"

// The API's routes, which openapi.yaml describes. What every user may see is read in place. All
// else is a call to the manager, which decides who may.
namespace heddle::http {

/// What the routes read.
struct Backstage {
  Loop& loop;
  const Store& store;
  StatusCache& surveyor;
  /// Throws `Error` if there is no such job.
  std::function<const JobRecord&(JobId)> record_of;
  /// Jobs' summaries, each with the chief reason that it waits.
  std::function<void(const std::vector<JobId>&, std::function<void(std::vector<JobSummary>)>)>
      summarise;
  std::vector<std::string> managers;  ///< Their pages, where there are elections.
};

struct Route {
  std::string_view method;
  std::string_view path;        ///< Below /api/v1, with * for a segment that varies.
  std::string_view parameters;  ///< Of its query, with blanks between.
  void (*serve)(const Backstage&, Exchange&);
};

std::span<const Route> job_routes();
std::span<const Route> task_routes();
std::span<const Route> cluster_routes();
std::span<const Route> admin_routes();

/// The job that is the first operand. Throws `Error`.
const JobRecord& job_in(const Backstage& backstage, const Exchange& exchange);
/// Those that the parameter `state` names, if it is there. Throws `Error`.
std::optional<std::set<State>> states_in(const Exchange& exchange);
/// The parameter `search`, for `mentions`.
std::string search_in(const Exchange& exchange);
/// Whether `text` has `part`, which is in lower case, in it in any case.
bool mentions(std::string_view text, std::string_view part);

}  // namespace heddle::http
