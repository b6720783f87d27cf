#include "runtime/gateways/yarn/server.hpp"

#include <array>

#include "protocol/model/limits.hpp"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/stream.hpp"
#include "runtime/gateways/yarn/peer.hpp"
#include "runtime/gateways/yarn/rpc/connection.hpp"

namespace heddle::yarn {

class Server::Peer : public std::enable_shared_from_this<Peer> {
 public:
  Peer(Server& server, NetStream stream) : server_{server}, stream_{std::move(stream)} {}

  void start() {
    place_ = server_.peers_.insert(server_.peers_.end(), shared_from_this());
    connection_ = std::make_shared<Connection>(server_.service_, uid_of_peer(stream_.socket()),
                                               std::bind_front(&Peer::send, this));
    close_after(limits::handshake_time);
    when(Status::needs_input, &Peer::read);
  }

  // The peer outlives this call, since a wait on its socket holds it.
  void close() {
    if (!stream_.is_open()) return;
    stream_.close();
    deadline_ = {};
    server_.peers_.erase(place_);
  }

 private:
  using Status = NetStream::Step::Status;

  void when(Status need, void (Peer::*then)()) {
    stream_.when_ready(need, [self = shared_from_this(), then] {
      if (self->stream_.is_open()) std::invoke(then, *self);
    });
  }

  void close_after(Loop::Clock::duration delay) {
    deadline_ = server_.loop_.after(delay, [this] { close(); });
  }

  void read() {
    // A peer that leaves its answers unread can ask nothing more.
    if (!output_.empty()) return when(Status::needs_room, &Peer::read);
    std::array<char, 64 * limits::kib> buffer;
    const auto step = stream_.read(buffer);
    if (step.status == Status::ended) return close();
    connection_->take({buffer.data(), step.bytes});
    if (!stream_.is_open()) return;
    if (connection_->has_greeted()) {
      close_after(limits::yarn_idle_time);
      server_.peers_.splice(server_.peers_.end(), server_.peers_, place_);
    }
    when(Status::needs_input, &Peer::read);
  }

  void send(std::string_view bytes, bool last) {
    if (!stream_.is_open()) return;
    if (output_.size() > limits::yarn_frame_bytes) return close();
    const bool is_writing = !output_.empty();
    output_ += bytes;
    if (!is_writing) write();
    if (!last || !stream_.is_open()) return;
    // To close now would reset the connection, and the peer might never read why.
    if (output_.empty()) ::shutdown(stream_.socket(), SHUT_WR);
    close_after(limits::linger_time);
  }

  void write() {
    const auto step = stream_.write(output_);
    if (step.status == Status::ended) return close();
    output_ = output_.substr(step.bytes);
    if (!output_.empty()) when(Status::needs_room, &Peer::write);
  }

  Server& server_;
  NetStream stream_;
  Peers::iterator place_;
  std::shared_ptr<Connection> connection_;
  std::string output_;
  Loop::Timer deadline_;
};

Server::Server(AsioLoop& loop, const std::string& address, Service& service)
    : loop_{loop},
      service_{service},
      listener_{loop.io(), address, [this](NetStream stream) { accept(std::move(stream)); }} {}

Server::~Server() {
  while (!peers_.empty()) peers_.front()->close();
}

void Server::accept(NetStream stream) {
  if (peers_.size() >= limits::yarn_connections) peers_.front()->close();
  std::make_shared<Peer>(*this, std::move(stream))->start();
}

}  // namespace heddle::yarn
