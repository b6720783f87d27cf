#include "runtime/base/net/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

namespace heddle {
namespace {

using Status = NetStream::Step::Status;

NetStream::Step ended(std::string why) { return {.status = Status::ended, .why = std::move(why)}; }

NetStream::Step hung_up() { return ended("the peer closed the connection"); }

NetStream::Step socket_step(ssize_t result, Status if_blocked) {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  if (result == 0) return hung_up();
  return errno == EAGAIN ? NetStream::Step{.status = if_blocked} : ended(system_message());
}

}  // namespace

NetStream::Step NetStream::handshake() {
  if (!session_) return {};
  ERR_clear_error();
  return tls_step(SSL_do_handshake(session_.get()), 0);
}

NetStream::Step NetStream::read(std::span<char> into) {
  if (!session_) {
    return socket_step(::recv(socket(), into.data(), into.size(), 0), Status::needs_input);
  }
  ERR_clear_error();
  std::size_t bytes = 0;
  const int result = SSL_read_ex(session_.get(), into.data(), into.size(), &bytes);
  return tls_step(result, bytes);
}

NetStream::Step NetStream::write(std::string_view bytes) {
  if (!session_) {
    return socket_step(::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                       Status::needs_room);
  }
  ERR_clear_error();
  std::size_t written = 0;
  const int result = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written);
  return tls_step(result, written);
}

bool NetStream::holds_input() const { return session_ && SSL_has_pending(session_.get()) == 1; }

void NetStream::close() {
  session_.reset();
  if (socket_.is_open()) {
    const Descriptor closing{socket_.release()};
  }
}

NetStream::Step NetStream::tls_step(int result, std::size_t bytes) {
  if (result == 1) return {.bytes = bytes};
  const int cause = errno;
  switch (SSL_get_error(session_.get(), result)) {
    case SSL_ERROR_WANT_READ:
      return {.status = Status::needs_input};
    case SSL_ERROR_WANT_WRITE:
      return {.status = Status::needs_room};
    case SSL_ERROR_ZERO_RETURN:
      return hung_up();
    case SSL_ERROR_SYSCALL:
      return cause == 0 ? hung_up() : ended(system_message(cause));
    default:
      return ended("TLS failed: " + tls::take_error());
  }
}

}  // namespace heddle
