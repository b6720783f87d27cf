#include "runtime/daemon/web_gateway.hpp"

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/daemon/this_machine.hpp"
#include "runtime/gateways/yarn/peer.hpp"

namespace heddle {
namespace {

bool is_beyond_loopback(const Address& address) try {
  return !yarn::is_loopback(address);
} catch (const Error& cause) {
  throw Error{fmt::format("--http: cannot find {} ({})", quote(address.host), cause.what())};
}

}  // namespace

WebGateway::WebGateway(AsioLoop& loop, const ManagerOptions& options,
                       const http::Server::Service& service) {
  const auto& web = options.web;
  const auto address = parse_address(web.listen);
  if (address.is_unix()) throw Error{"--http takes HOST:PORT, or off", Error::Kind::usage};
  if (!web.certificate.empty()) {
    certificate_ = Certificate::load(web.certificate);
  } else if (is_beyond_loopback(address)) {
    certificate_ = Certificate::for_hosts(
        options.state, {reached_at(address.host, options.advertise), "localhost", "127.0.0.1"});
  }

  const auto listen = [&](std::uint16_t port) {
    server_.emplace(loop, to_string(Address{address.host, port}),
                    certificate_ ? &*certificate_ : nullptr, service);
  };
  try {
    listen(address.port);
  } catch (const Error&) {
    if (!web.may_move) throw;
    listen(0);
  }
  url_ = web_url(options, server_->address());
}

std::string web_url(const ManagerOptions& options, const std::string& listening) {
  auto address = parse_address(listening);
  const bool is_open = is_beyond_loopback(address);
  if (is_open) address.host = reached_at(address.host, options.advertise);
  return fmt::format("{}://{}/", is_open || !options.web.certificate.empty() ? "https" : "http",
                     to_string(address));
}

}  // namespace heddle
