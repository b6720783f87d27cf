#pragma once

#include <map>

#include "runtime/daemon/web_gateway.hpp"
#include "runtime/gateways/http/leader_redirect.hpp"
#include "runtime/manager/election/election.hpp"
#include "runtime/manager/leader_announcer.hpp"

namespace heddle {

/// A manager's ports while it does not lead. They only say who the managers are.
class Standby {
 public:
  /// With the state folder's certificate. Throws `Error` if an address cannot be had.
  Standby(AsioLoop& loop, const ManagerOptions& options);
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

  void take_note(const etcd::Roster& roster, const std::string& trouble);

 private:
  void accept(const std::shared_ptr<Link>& link);
  void drop(std::uint64_t visitor);

  struct Visitor {
    std::shared_ptr<Link> link;
    Loop::Timer deadline;
  };

  AsioLoop& loop_;
  LeaderAnnouncer announcer_;
  std::map<std::uint64_t, Visitor> visitors_;  ///< By age.
  std::uint64_t arrivals_ = 0;
  http::LeaderRedirect signpost_;
  Certificate certificate_;
  Listener listener_;
  std::optional<WebGateway> web_;
};

}  // namespace heddle
