#pragma once

#include <list>
#include <memory>
#include <string>

#include "runtime/base/net/listener.hpp"
#include "runtime/gateways/yarn/formats/call.hpp"

namespace heddle {
class AsioLoop;
}  // namespace heddle

namespace heddle::yarn {

/// Offers a service on a TCP port, until it is destroyed.
class Server {
 public:
  /// Throws `Error` if the address cannot be had.
  Server(AsioLoop& loop, const std::string& address, Service& service);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// With the real port.
  std::string address() const { return listener_.address(); }

 private:
  class Peer;
  using Peers = std::list<std::shared_ptr<Peer>>;

  void accept(NetStream stream);

  AsioLoop& loop_;
  Service& service_;
  Peers peers_;  ///< The idlest first.
  Listener listener_;
};

}  // namespace heddle::yarn
