#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "protocol/model/limits.hpp"
#include "runtime/base/loop/log.hpp"
#include "runtime/config/load.hpp"
#include "runtime/manager/sessions.hpp"
#include "runtime/manager/store/store.hpp"

namespace heddle {

namespace manager {
struct Actors;
struct Context;
}  // namespace manager

struct ManagerSetup {
  Config config;
  /// Reads the configuration again, off the loop. Throws `Error`.
  std::function<LoadedConfig()> reread;
  Sessions::GroupsOf groups_of;
  bool offers_follow_events = true;
  /// Zero: agents send none by themselves.
  std::chrono::milliseconds heartbeat_period = limits::heartbeat_period;
  std::optional<std::chrono::milliseconds> node_timeout;
  Log log;
  /// For a manager that was elected. Once it has been false it stays so, and the owner ends the
  /// manager.
  std::function<bool()> is_in_office;
  /// Told of a new configuration, before anything can be stored that depends on it.
  std::function<void(const Config&)> on_reloaded;
};

/// Serves clients and agents with the scheduler's actors, over whatever links it is given.
class Manager {
 public:
  /// Goes on from what the store has. Throws `Error` if the configuration has no place for that.
  Manager(Loop& loop, Store& store, ManagerSetup setup);
  ~Manager();

  void accept(std::shared_ptr<Link> link);
  /// The same for a peer over TCP, which waits to be told who leads.
  void accept_remote(std::shared_ptr<Link> link);
  void announce(wire::Directory directory);
  /// The same for a peer that may also log in.
  void accept_local(std::shared_ptr<Link> link, Peer peer);
  /// What goes into the credential files of those who log in.
  void set_public_address(std::string address, std::string fingerprint);
  /// Rereads the configuration, and logs how that went.
  void reload();
  /// Cancels every job, and refuses new ones.
  void wind_down(const std::string& why);

  /// For applications with an outside owner. See runtime/manager/actors.hpp.
  const manager::Actors& actors() const;
  /// For gateways. See runtime/manager/context.hpp.
  manager::Context context();
  /// For `heddle yarn-conf`.
  void set_yarn_address(std::string address);
  /// For `heddle web`.
  void set_web_address(std::string url);

 private:
  class Desks;
  std::unique_ptr<Desks> desks_;
};

}  // namespace heddle
