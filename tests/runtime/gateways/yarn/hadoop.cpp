#include "tests/runtime/gateways/yarn/hadoop.hpp"

#include <boost/endian/conversion.hpp>
#include <sys/fsuid.h>

#include "runtime/base/net/socket.hpp"
#include "tests/cluster/process.hpp"

namespace heddle::testing {

Hadoop::Hadoop(const std::string& address, const std::string& user, uid_t uid)
    : protocol_{yarn::protocols::client} {
  connect(address, uid, 0);
  greet(user);
}

Hadoop::Hadoop(const std::string& address, std::string_view protocol, const pb::Token& token)
    : protocol_{protocol} {
  connect(address, ::geteuid(), '\xdf');
  pb::Sasl step;
  step.set_state(pb::Sasl::NEGOTIATE);
  send(request_frame(-33, {&step}));
  DigestClient holder{token.identifier(), token.password()};
  holder.hear(yarn::parse<pb::Sasl>(receive()));
  step = holder.initiate();
  send(request_frame(-33, {&step}));
  if (yarn::parse<pb::Sasl>(receive()).token() != holder.proof()) throw Error{"an impostor"};
  greet("");
}

void Hadoop::connect(const std::string& address, uid_t uid, char authentication) {
  const auto endpoint = resolve(parse_address(address)).front();
  ::setfsuid(uid);
  socket_ = Descriptor{::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  ::setfsuid(::geteuid());
  const timeval deadline{patience.count(), 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &deadline, sizeof deadline);
  if (::connect(socket_.get(), endpoint.get(), endpoint.size) != 0) throw Error{system_message()};
  tune_tcp(socket_.get());
  send({'h', 'r', 'p', 'c', 9, 0, authentication});
}

void Hadoop::greet(const std::string& user) const {
  pb::ConnectionContext context;
  context.mutable_user()->set_name(user);
  send(request_frame(-3, {&context}));
}

std::string Hadoop::exchange(const std::string& method, const yarn::Message& request) {
  pb::Method header;
  header.set_name(method);
  header.set_protocol(protocol_);
  send(request_frame(calls_++, {&header, &request}));
  return receive();
}

void Hadoop::send(const std::string& bytes) const {
  ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::string Hadoop::receive() const {
  const auto take = [&](std::size_t size) {
    std::string bytes(size, '\0');
    if (std::cmp_not_equal(::recv(socket_.get(), bytes.data(), size, MSG_WAITALL), size))
      throw Error{"the connection has ended"};
    return bytes;
  };
  const auto length = take(4);
  const auto size =
      boost::endian::load_big_u32(reinterpret_cast<const std::uint8_t*>(length.data()));
  const auto [header, body] = read_response(length + take(size));
  if (header.status() == pb::ResponseHeader::SUCCESS) return body;
  throw Error{header.exception() + ": " + header.message()};
}

}  // namespace heddle::testing
