#pragma once

#include <chrono>

#include <boost/asio/io_context.hpp>

#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"
#include "runtime/manager/election/target.hpp"

namespace heddle::etcd {

using Deadline = std::chrono::steady_clock::time_point;

/// Null if the target has no TLS. Throws `Error` if one of its files cannot be used.
std::shared_ptr<SSL_CTX> tls_for(const Target& target);

/// A connection to one member, whose calls block until a deadline. They throw `Error` with the bare
/// cause, which is `unreachable` unless trying again could not help.
class Socket {
 public:
  Socket(const Address& member, SSL_CTX* tls, Deadline deadline);

  void write(std::string_view bytes, Deadline deadline);
  /// At least one byte.
  std::size_t read(std::span<char> into, Deadline deadline);

 private:
  /// Returns why it has failed, or nothing.
  std::string connect(const Endpoint& endpoint, Deadline deadline);
  void secure(const std::string& host, SSL_CTX* tls, Deadline deadline);
  void await(NetStream::Step::Status need, Deadline deadline);
  std::size_t insist(Deadline deadline, auto step);

  boost::asio::io_context never_run_{1};
  std::optional<NetStream> stream_;
};

}  // namespace heddle::etcd
