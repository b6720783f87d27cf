#pragma once

#include "runtime/daemon/daemon.hpp"
#include "runtime/gateways/http/server.hpp"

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

}  // namespace heddle
