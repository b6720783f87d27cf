#include "runtime/base/net/listener.hpp"

#include <map>

#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "protocol/model/assert.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"

namespace heddle {
namespace {

namespace asio = boost::asio;
namespace fs = std::filesystem;
using boost::system::error_code;
using Status = NetStream::Step::Status;

constexpr std::chrono::milliseconds shortage_pause{50};
constexpr int accepts_per_turn = 16;

/// The file of a Unix socket outlives a process that was killed.
void remove_if_stale(const fs::path& path, const Endpoint& endpoint) {
  std::error_code absent;
  if (!fs::is_socket(path, absent)) return;
  const auto probe = open_socket(endpoint);
  if (::connect(probe.get(), endpoint.get(), endpoint.size) != 0 && errno == ECONNREFUSED) {
    ::unlink(path.c_str());
  }
}

Descriptor listen_at(const Address& address) {
  std::string cause;
  for (const auto& endpoint : resolve(address)) {
    if (address.is_unix()) remove_if_stale(address.path, endpoint);
    auto socket = open_socket(endpoint);
    const int on = 1;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (::bind(socket.get(), endpoint.get(), endpoint.size) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      return socket;
    }
    // The name's next address would do only if this machine lacks this one.
    const int fault = errno;
    cause = system_message(fault);
    if (fault != EADDRNOTAVAIL) break;
  }
  throw Error{cause};
}

}  // namespace

class Listener::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(asio::io_context& io, Address address, std::shared_ptr<SSL_CTX> tls,
           std::function<void(NetStream)> accepted)
      : address_{std::move(address)},
        socket_{io, listen_at(address_)},
        tls_{std::move(tls)},
        accepted_{std::move(accepted)},
        pause_{io} {
    if (!address_.is_unix()) address_.port = local_port(socket_.socket());
  }

  const Address& address() const { return address_; }

  void await_peers() {
    socket_.when_ready(Status::needs_input, [self = shared_from_this()] { self->accept(); });
  }

  void close() {
    if (address_.is_unix() && !address_.is_abstract()) ::unlink(address_.path.c_str());
    socket_.close();
    pause_.cancel();
    while (!handshakes_.empty()) drop_oldest();
  }

 private:
  struct Handshake {
    NetStream stream;
    asio::steady_timer deadline;
    std::uint64_t number = 0;
  };

  void accept() {
    for (int count = 0; count < accepts_per_turn && socket_.is_open(); ++count) {
      Descriptor peer{::accept4(socket_.socket(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
      if (peer) {
        greet(std::move(peer));
      } else if (errno == EAGAIN) {
        break;
      } else if (errno != ECONNABORTED) {
        // Out of descriptors or memory. The peer waits in the kernel's queue meanwhile.
        pause_.expires_after(shortage_pause);
        pause_.async_wait([self = shared_from_this()](error_code) { self->accept(); });
        return;
      }
    }
    if (socket_.is_open()) await_peers();
  }

  void greet(Descriptor peer) {
    NetStream stream{socket_.io(), std::move(peer)};
    if (!address_.is_unix()) tune_tcp(stream.socket());
    if (address_.is_unix() || !tls_) return accepted_(std::move(stream));
    // In a stampede, the queue would otherwise be served for ever to those who have left it.
    if (has_hung_up(stream.socket())) return;
    if (handshakes_.size() >= limits::strangers) drop_oldest();
    stream.use_tls(tls::server_session(stream.socket(), tls_.get()));
    const auto handshake = std::make_shared<Handshake>(Handshake{
        std::move(stream), asio::steady_timer{socket_.io(), limits::handshake_time}, ++arrivals_});
    handshakes_[handshake->number] = handshake;
    handshake->deadline.async_wait(
        [self = shared_from_this(), handshake](error_code) { self->drop(handshake); });
    advance(handshake);
  }

  void advance(const std::shared_ptr<Handshake>& handshake) {
    if (!handshake->stream.is_open()) return;
    const auto status = handshake->stream.handshake().status;
    if (status == Status::ended) {
      drop(handshake);
    } else if (status == Status::done) {
      auto stream = std::move(handshake->stream);
      drop(handshake);
      accepted_(std::move(stream));
    } else {
      handshake->stream.when_ready(
          status, [self = shared_from_this(), handshake] { self->advance(handshake); });
    }
  }

  void drop(const std::shared_ptr<Handshake>& handshake) {
    handshake->stream.close();
    handshake->deadline.cancel();
    handshakes_.erase(handshake->number);
  }

  void drop_oldest() { drop(std::shared_ptr{handshakes_.begin()->second}); }

  Address address_;
  NetStream socket_;
  std::shared_ptr<SSL_CTX> tls_;
  std::function<void(NetStream)> accepted_;
  asio::steady_timer pause_;
  std::map<std::uint64_t, std::shared_ptr<Handshake>> handshakes_;
  std::uint64_t arrivals_ = 0;
};

Listener::Listener(asio::io_context& io, const std::string& address, const Certificate* certificate,
                   std::function<void(std::shared_ptr<Link>)> accepted) {
  HEDDLE_ASSERT(parse_address(address).is_unix() || certificate != nullptr);
  listen(io, address, certificate, [accepted = std::move(accepted)](NetStream stream) {
    accepted(make_link(std::move(stream)));
  });
}

Listener::Listener(asio::io_context& io, const std::string& address,
                   std::function<void(NetStream)> accepted, const Certificate* certificate) {
  listen(io, address, certificate, std::move(accepted));
}

void Listener::listen(asio::io_context& io, const std::string& address,
                      const Certificate* certificate, std::function<void(NetStream)> accepted) {
  auto parsed = parse_address(address);
  if (parsed.is_unix() && !parsed.is_abstract()) parsed.path = fs::absolute(parsed.path);
  try {
    acceptor_ = std::make_shared<Acceptor>(
        io, std::move(parsed), certificate ? certificate->context() : nullptr, std::move(accepted));
  } catch (const Error& cause) {
    throw Error{fmt::format("cannot listen on {} ({}); free that address or choose another",
                            printable(address), cause.what())};
  }
  acceptor_->await_peers();
}

// NOLINTNEXTLINE(bugprone-exception-escape): Asio's `cancel` may throw by type, and never does.
Listener::~Listener() { acceptor_->close(); }

std::string Listener::address() const { return to_string(acceptor_->address()); }

}  // namespace heddle
