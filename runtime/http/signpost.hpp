#pragma once

#include "runtime/http/server.hpp"

namespace heddle::http {

/// Where a manager that stands by sends its visitors.
struct Signpost {
  std::string leader;   ///< Its page's URL. Empty if there is none.
  std::string trouble;  ///< Why none can be elected.
};

/// For a server that does not outlive `signpost`.
Server::Service standby_service(const Signpost& signpost);

/// For /leader, which other managers' pages ask too.
Response leadership(bool leads);
/// The one metric that every manager has.
std::string leadership_metric(bool leads);

}  // namespace heddle::http
