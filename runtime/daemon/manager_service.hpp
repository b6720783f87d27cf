#pragma once

#include <optional>

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/credentials.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/daemon/gateways.hpp"
#include "runtime/manager/election/election.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle {

/// What an elected manager has in place of its folder's store.
struct Leadership {
  std::shared_ptr<KeyValueStore> backend;
  std::function<bool()> is_held;
};

/// A manager that listens, with its store, certificate and first tokens in a state folder.
class ManagerService {
 public:
  /// Throws `Error` if the configuration is bad, or the store or the address cannot be had.
  ManagerService(AsioLoop& loop, const ManagerOptions& options, Log log,
                 Leadership leadership = {});

  Manager& manager() { return manager_; }
  Store& store() { return store_; }
  /// An agent's credentials, with the address that it listens on rather than the advertised one.
  Credentials for_this_process() const;
  /// Writes the credential files, which is how others learn that it is ready.
  void publish() const;
  /// For one that was elected, before `publish` and after each change.
  void take_note(const etcd::Roster& roster);

 private:
  ManagerSetup setup(const ManagerOptions& options);
  void share_config(ManagerSetup& setup, bool has_files);
  Credentials credentials_for(Role role);
  void listen_as_before(AsioLoop& loop);
  void listen(AsioLoop& loop, const std::string& address);
  void open_gateway(AsioLoop& loop, const ManagerOptions& options);
  void open_web(AsioLoop& loop, const ManagerOptions& options);
  void open_shortcut(AsioLoop& loop);
  void open_login(AsioLoop& loop, const std::string& chosen);

  std::filesystem::path state_;
  Log log_;
  Leadership leadership_;
  Store store_;
  Credentials for_admin_;
  Credentials for_agents_;
  Manager manager_;
  std::unique_ptr<yarn::Service> yarn_service_;
  std::optional<yarn::Server> gateway_;
  std::optional<WebGateway> web_;
  std::optional<Certificate> certificate_;
  std::optional<Listener> listener_;
  std::optional<Listener> shortcut_;
  std::unique_ptr<Listener> login_;
};

/// `listening`, with the host at which others reach it. Throws `Error`.
std::string advertised(const std::string& listening, const std::string& host);

wire::Directory directory_of(const etcd::Roster& roster);

}  // namespace heddle
