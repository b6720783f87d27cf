#pragma once

#include <optional>

#include "runtime/daemon/daemon.hpp"
#include "runtime/daemon/login_socket.hpp"
#include "runtime/daemon/web_gateway.hpp"
#include "runtime/daemon/yarn_gateway.hpp"
#include "runtime/loop/asio_loop.hpp"
#include "runtime/manager/manager.hpp"
#include "runtime/net/credentials.hpp"
#include "runtime/net/listener.hpp"

namespace heddle {

/// A manager that listens, with its store, certificate and first tokens in a state folder.
class ManagerService {
 public:
  /// Throws `Error` if the configuration is bad, or the store or the address cannot be had.
  ManagerService(AsioLoop& loop, const ManagerOptions& options, Log log);

  Manager& manager() { return manager_; }
  Store& store() { return store_; }
  /// An agent's credentials, with the address that it listens on rather than the advertised one.
  Credentials for_this_process() const;
  /// Writes the credential files, which is how others learn that it is ready.
  void publish() const;

 private:
  ManagerSetup setup(const ManagerOptions& options) const;
  Credentials credentials_in(const char* file, Role role);
  void listen(AsioLoop& loop, const std::string& address);
  void open_gateway(AsioLoop& loop, const ManagerOptions& options);
  void open_web(AsioLoop& loop, const ManagerOptions& options);
  void open_shortcut(AsioLoop& loop);
  void open_login(AsioLoop& loop, const std::string& chosen);

  std::filesystem::path state_;
  Log log_;
  Store store_;
  Credentials for_admin_;
  Credentials for_agents_;
  Manager manager_;
  std::optional<YarnGateway> gateway_;
  std::optional<WebGateway> web_;
  std::optional<Certificate> certificate_;
  std::optional<Listener> listener_;
  std::optional<Listener> shortcut_;
  std::optional<LoginSocket> login_;
};

}  // namespace heddle
