#pragma once

#include "runtime/daemon/daemon.hpp"
#include "runtime/http/site.hpp"

namespace heddle {

/// A manager's page and API on their port. Beyond loopback they are served over TLS alone.
class WebGateway {
 public:
  /// Throws `Error` if the address or the certificate cannot be had.
  WebGateway(AsioLoop& loop, Manager& manager, const ManagerOptions& options);

  const std::string& url() const { return url_; }

 private:
  void listen(AsioLoop& loop, const std::string& address);

  http::Site site_;
  std::optional<Certificate> certificate_;
  std::optional<http::Server> server_;
  std::string url_;
};

}  // namespace heddle
