#include "runtime/daemon/gateways.hpp"

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"
#include "runtime/base/posix/accounts.hpp"
#include "runtime/daemon/this_machine.hpp"
#include "runtime/gateways/yarn/peer.hpp"
#include "runtime/manager/context.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

bool is_beyond_loopback(const Address& address) try {
  return !yarn::is_loopback(address);
} catch (const Error& cause) {
  throw Error{fmt::format("--http: cannot find {} ({})", quote(address.host), cause.what())};
}

/// Root and the manager's own user can read admin.cluster anyway.
TokenStatus holder_of(uid_t uid) {
  const bool is_admin = uid == 0 || uid == ::geteuid();
  auto user = name_of(uid);
  // Tasks run under a name, which must lead back to this very account.
  if (!is_admin && uid_of(user) != uid) {
    throw Error{fmt::format(
        "uid {} has no account on the manager's machine; ask an admin for a credential file", uid)};
  }
  return {.user = std::move(user), .role = is_admin ? Role::admin : Role::user};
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

yarn::Policy policy_of(const YarnOptions& options) {
  const auto address = parse_address(options.listen);
  if (address.is_unix()) throw Error{"--yarn takes HOST:PORT", Error::Kind::usage};
  if (!options.open && !yarn::is_loopback(address)) {
    throw Error{fmt::format("whoever can reach {} could run commands as {}, since YARN's clients "
                            "prove nothing; listen on 127.0.0.1, or add --yarn-open",
                            printable(options.listen), printable(options.user)),
                Error::Kind::usage};
  }
  const auto uid = uid_of(options.user);
  if (uid.value_or(0) == 0) {
    throw Error{fmt::format("--yarn-user needs an account other than root's, and {} is {}",
                            quote(options.user), uid ? "root's" : "none"),
                Error::Kind::usage};
  }
  return {options.open, options.user, options.fetch, ::geteuid(), name_of, groups_of};
}

std::unique_ptr<Listener> listen_for_logins(AsioLoop& loop, Manager& manager,
                                            const fs::path& path) {
  const auto socket = fs::absolute(path);
  std::error_code told_by_the_listener;
  if (fs::create_directories(socket.parent_path(), told_by_the_listener))
    fs::permissions(socket.parent_path(), fs::perms{0755}, told_by_the_listener);
  auto listener = std::make_unique<Listener>(
      loop.io(), "unix:" + socket.string(), [&manager](NetStream stream) {
        if (const auto peer = peer_of(stream.socket()))
          manager.accept_local(make_link(std::move(stream)), std::bind_front(holder_of, peer->uid));
      });
  fs::permissions(path, fs::perms{0666});
  return listener;
}

}  // namespace heddle
