#pragma once

#include <map>
#include <memory>

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/gateways/http/message.hpp"

namespace heddle::http {

/// HTTP/1.1 on the manager's loop. A connection has one request at a time.
class Server {
 public:
  /// Responds once, now or later, or throws `Error`.
  using Handler = std::function<void(Request, Respond)>;

  struct Service {
    /// Makes a connection's own handler, which lasts as long as that.
    std::function<Handler()> greet;
    /// Throws `Error` to refuse a request before its body is read.
    std::function<void(const Request&)> check_sender;
  };

  /// With a `certificate` it speaks TLS. Throws `Error` if it cannot listen there.
  Server(AsioLoop& loop, const std::string& address, const Certificate* certificate,
         Service service);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::string address() const { return listener_.address(); }

 private:
  class Connection;

  void accept(NetStream stream);

  AsioLoop& loop_;
  Service service_;
  std::map<const Connection*, std::shared_ptr<Connection>> connections_;
  Listener listener_;
};

}  // namespace heddle::http
