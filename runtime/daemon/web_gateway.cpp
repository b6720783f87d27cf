#include "runtime/daemon/web_gateway.hpp"

#include <fmt/format.h>

#include "protocol/text.hpp"
#include "runtime/daemon/this_machine.hpp"
#include "runtime/yarn/peer.hpp"

namespace heddle {
namespace {

bool is_beyond_loopback(const Address& address) try {
  return !yarn::is_loopback(address);
} catch (const Error& cause) {
  throw Error{fmt::format("--http: cannot find {} ({})", quote(address.host), cause.what())};
}

}  // namespace

WebGateway::WebGateway(AsioLoop& loop, Manager& manager, const ManagerOptions& options)
    : site_{loop, manager} {
  const auto& web = options.web;
  auto address = parse_address(web.listen);
  if (address.is_unix()) throw Error{"--http takes HOST:PORT, or off", Error::Kind::usage};

  const bool is_open = is_beyond_loopback(address);
  const auto host = is_open ? reached_at(address.host, options.advertise) : address.host;
  if (!web.certificate.empty()) {
    certificate_ = Certificate::load(web.certificate);
  } else if (is_open) {
    certificate_ = Certificate::for_hosts(options.state, {host, "localhost", "127.0.0.1"});
  }

  try {
    listen(loop, web.listen);
  } catch (const Error&) {
    if (!web.may_move) throw;
    listen(loop, to_string(Address{address.host, 0}));
  }
  address = {host, parse_address(server_->address()).port};
  url_ = fmt::format("{}://{}/", certificate_ ? "https" : "http", to_string(address));
}

void WebGateway::listen(AsioLoop& loop, const std::string& address) {
  server_.emplace(loop, address, certificate_ ? &*certificate_ : nullptr, site_.service());
}

}  // namespace heddle
