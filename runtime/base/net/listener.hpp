#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runtime/base/net/certificate.hpp"
#include "runtime/base/net/link.hpp"

namespace boost::asio {
class io_context;
}

namespace heddle {

class NetStream;

/// Accepts connections until it is destroyed. Links that it has handed over live on.
class Listener {
 public:
  /// `certificate` is null for "unix:PATH". Throws `Error` if it cannot listen there.
  Listener(boost::asio::io_context& io, const std::string& address, const Certificate* certificate,
           std::function<void(std::shared_ptr<Link>)> accepted);
  /// For another protocol than Heddle's, with no frames, and with TLS only if it has a certificate.
  Listener(boost::asio::io_context& io, const std::string& address,
           std::function<void(NetStream)> accepted, const Certificate* certificate = nullptr);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the port that the kernel chose, if 0 was asked for.
  std::string address() const;

 private:
  class Acceptor;

  void listen(boost::asio::io_context& io, const std::string& address,
              const Certificate* certificate, std::function<void(NetStream)> accepted);

  std::shared_ptr<Acceptor> acceptor_;
};

}  // namespace heddle
