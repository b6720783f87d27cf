#pragma once

#include "runtime/gateways/http/server.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle::http {

/// A manager's page, API, metrics and health, for a server that does not outlive the manager. A
/// browser sends no token by itself, as it would a cookie, so no other site can act in a user's
/// name.
Server::Service site_of(AsioLoop& loop, Manager& manager);

/// Where a manager that stands by sends its visitors.
struct LeaderRedirect {
  std::string leader;   ///< Its page's URL. Empty if there is none.
  std::string trouble;  ///< Why none can be elected.
};

/// For a server that does not outlive `redirect`.
Server::Service standby_service(const LeaderRedirect& redirect);

/// For /leader, which other managers' pages ask too.
Response leadership(bool leads);
/// The one metric that every manager has.
std::string leadership_metric(bool leads);

}  // namespace heddle::http
