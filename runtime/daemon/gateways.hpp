#pragma once

#include <memory>

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/gateways/http/server.hpp"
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

/// Throws `Error` for options that are unsafe.
void check_gateway(const YarnOptions& options);

/// A manager's YARN gateway on its port, with this machine's accounts.
class YarnGateway {
 public:
  /// Throws `Error` for options that are unsafe, or an address that cannot be had.
  YarnGateway(AsioLoop& loop, Manager& manager, const YarnOptions& options);

  std::string address() const { return server_.address(); }

 private:
  std::unique_ptr<yarn::Service> service_;
  yarn::Server server_;
};

/// A Unix socket of the manager's that every local user can reach. The kernel says who each is, so
/// each can ask for its own token there. All else on it takes a token, as on any other.
class LoginSocket {
 public:
  /// Throws `Error` if it cannot listen there.
  LoginSocket(AsioLoop& loop, Manager& manager, const std::filesystem::path& path);

  std::string address() const { return listener_.address(); }

 private:
  Listener listener_;
};

}  // namespace heddle
