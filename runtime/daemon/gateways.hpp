#pragma once

#include <memory>

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/gateways/http/server.hpp"
#include "runtime/gateways/yarn/manager/gateway.hpp"
#include "runtime/gateways/yarn/server.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle {

/// A manager's HTTP on its port. Beyond loopback it is served over TLS alone.
class WebGateway {
 public:
  /// Throws `Error` if the address or the certificate cannot be had.
  WebGateway(AsioLoop& loop, const ManagerOptions& options, const http::Server::Service& service);

  const std::string& url() const { return url_; }

 private:
  std::optional<Certificate> certificate_;
  std::optional<http::Server> server_;
  std::string url_;
};

inline bool is_on(const WebOptions& web) { return !web.listen.empty() && web.listen != "off"; }

/// That of a gateway which listens at this address. Throws `Error`.
std::string web_url(const ManagerOptions& options, const std::string& listening);

/// For the YARN gateway, with this machine's accounts. Throws `Error` for options that are unsafe.
yarn::Policy policy_of(const YarnOptions& options);

/// A Unix socket of the manager's that every local user can reach. The kernel says who each is, so
/// each can ask for its own token there. All else on it takes a token, as on any other.
/// Throws `Error` if it cannot listen there.
std::unique_ptr<Listener> listen_for_logins(AsioLoop& loop, Manager& manager,
                                            const std::filesystem::path& path);

}  // namespace heddle
