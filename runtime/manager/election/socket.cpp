#include "runtime/manager/election/socket.hpp"

#include <fmt/format.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "protocol/model/text.hpp"

namespace heddle::etcd {
namespace {

using Status = NetStream::Step::Status;

Error unreachable(const std::string& cause) { return Error{cause, Error::Kind::unreachable}; }

}  // namespace

std::shared_ptr<SSL_CTX> tls_for(const Target& target) {
  if (!target.uses_tls) return nullptr;
  auto context = tls::make_context();
  auto* const tls = context.get();
  const auto check = [](int result, const std::string& file) {
    if (result != 1)
      throw Error{fmt::format("cannot use {} for etcd's TLS ({})", quote(file), tls::take_error())};
  };

  SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);  // The most that etcd 3.4 speaks.
  constexpr std::array<unsigned char, 3> http2{2, 'h', '2'};
  SSL_CTX_set_alpn_protos(tls, http2.data(), http2.size());
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, nullptr);
  const auto& ca = target.ca_file;
  check(ca.empty() ? SSL_CTX_set_default_verify_paths(tls)
                   : SSL_CTX_load_verify_file(tls, ca.c_str()),
        ca);
  if (!target.key_file.empty()) {
    check(SSL_CTX_use_certificate_chain_file(tls, target.certificate_file.c_str()),
          target.certificate_file);
    check(SSL_CTX_use_PrivateKey_file(tls, target.key_file.c_str(), SSL_FILETYPE_PEM),
          target.key_file);
  }
  return context;
}

std::size_t Socket::insist(Deadline deadline, auto step) {
  for (;;) {
    const NetStream::Step moved = step();
    if (moved.status == Status::done) return moved.bytes;
    if (moved.status == Status::ended) throw unreachable(moved.why);
    await(moved.status, deadline);
  }
}

Socket::Socket(const Address& member, SSL_CTX* tls, Deadline deadline) {
  std::string cause;
  try {
    for (const auto& endpoint : resolve(member)) {
      cause = connect(endpoint, deadline);
      if (cause.empty()) break;
    }
  } catch (const std::exception& fault) {  // Asio's too, when descriptors have run out.
    cause = fault.what();
  }
  if (!cause.empty()) throw unreachable(cause);
  if (tls != nullptr) secure(member.host, tls, deadline);
}

std::string Socket::connect(const Endpoint& endpoint, Deadline deadline) {
  const auto socket = stream_.emplace(never_run_, open_socket(endpoint)).socket();
  if (::connect(socket, endpoint.get(), endpoint.size) != 0 && errno != EINPROGRESS)
    return system_message();
  await(Status::needs_room, deadline);
  tune_tcp(socket);
  const auto fault = pending_error(socket);
  return fault == 0 ? "" : system_message(fault);
}

void Socket::secure(const std::string& host, SSL_CTX* tls, Deadline deadline) try {
  stream_->use_tls(tls::client_session(stream_->socket(), tls));
  SSL_set1_host(stream_->session().get(), host.c_str());
  SSL_set_tlsext_host_name(stream_->session().get(), host.c_str());
  insist(deadline, [this] { return stream_->handshake(); });
} catch (const Error&) {
  const auto verdict =
      stream_->session() ? SSL_get_verify_result(stream_->session().get()) : X509_V_OK;
  if (verdict == X509_V_OK) throw;
  throw Error{fmt::format("its certificate is not trusted: {}; name its authority with ?ca=FILE",
                          X509_verify_cert_error_string(verdict))};
}

void Socket::write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty())
    bytes.remove_prefix(insist(deadline, [&] { return stream_->write(bytes); }));
}

std::size_t Socket::read(std::span<char> into, Deadline deadline) {
  return insist(deadline, [&] { return stream_->read(into); });
}

void Socket::await(Status need, Deadline deadline) {
  using namespace std::chrono;
  pollfd watched{.fd = stream_->socket(),
                 .events = static_cast<short>(need == Status::needs_room ? POLLOUT : POLLIN)};
  for (;;) {
    const auto left = ceil<milliseconds>(deadline - steady_clock::now()).count();
    if (left <= 0) throw unreachable("no answer in time");
    if (::poll(&watched, 1, static_cast<int>(left)) > 0) return;
  }
}

}  // namespace heddle::etcd
