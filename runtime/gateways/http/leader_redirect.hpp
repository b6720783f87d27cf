#pragma once

#include "runtime/gateways/http/server.hpp"

namespace heddle::http {

/// Where a manager that stands by sends its visitors.
struct LeaderRedirect {
  std::string leader;   ///< Its page's URL. Empty if there is none.
  std::string trouble;  ///< Why none can be elected.
};

/// For a server that does not outlive `signpost`.
Server::Service standby_service(const LeaderRedirect& signpost);

/// For /leader, which other managers' pages ask too.
Response leadership(bool leads);
/// The one metric that every manager has.
std::string leadership_metric(bool leads);

}  // namespace heddle::http
