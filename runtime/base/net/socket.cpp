#include "runtime/base/net/socket.hpp"

#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

using AddressList = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

std::pair<int, AddressList> look_up(const Address& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int fault =
      ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
  return {fault, AddressList{first, ::freeaddrinfo}};
}

Endpoint unix_endpoint(const std::filesystem::path& path) {
  Endpoint endpoint{.size = sizeof(sockaddr_un)};
  sockaddr_un local{.sun_family = AF_UNIX};
  auto name = path.string();
  if (name.size() >= sizeof local.sun_path) {
    Descriptor folder{::open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!folder) throw Error{system_message()};
    name = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string());
    endpoint.folder = std::make_shared<Descriptor>(std::move(folder));
  }
  if (name.size() >= sizeof local.sun_path) throw Error{system_message(ENAMETOOLONG)};
  name.copy(local.sun_path, name.size());
  if (name.starts_with('@')) local.sun_path[0] = '\0';
  std::memcpy(&endpoint.storage, &local, sizeof local);
  return endpoint;
}

void set_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

}  // namespace

bool needs_look_up(const Address& address) {
  return !address.is_unix() && look_up(address, AI_NUMERICHOST).first != 0;
}

std::vector<Endpoint> resolve(const Address& address) {
  if (address.is_unix()) return {unix_endpoint(address.path)};
  const auto [fault, list] = look_up(address, 0);
  if (fault != 0) throw Error{fault == EAI_SYSTEM ? system_message() : ::gai_strerror(fault)};
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = list.get(); entry; entry = entry->ai_next) {
    auto& endpoint = endpoints.emplace_back(Endpoint{.size = entry->ai_addrlen});
    std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return endpoints;
}

Descriptor open_socket(const Endpoint& endpoint) {
  Descriptor socket{
      ::socket(endpoint.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) throw Error{system_message()};
  return socket;
}

void tune_tcp(int socket) {
  constexpr int seconds = limits::dead_peer_time.count();
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds / 2);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds / 6);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

void limit_time_unacknowledged(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, limits::dead_peer_time.count() * 1000);
}

int pending_error(int socket) {
  int fault = 0;
  socklen_t size = sizeof fault;
  ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &fault, &size);
  return fault;
}

bool has_hung_up(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

std::uint16_t local_port(int socket) {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  sockaddr_in6 local{};
  socklen_t size = sizeof local;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&local), &size);
  return ntohs(local.sin6_port);
}

Descriptor reserve(Address& address) {
  for (const auto& endpoint : resolve(address)) {
    auto socket = open_socket(endpoint);
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (::bind(socket.get(), endpoint.get(), endpoint.size) == 0) {
      address.port = local_port(socket.get());
      return socket;
    }
    if (errno != EADDRNOTAVAIL) throw Error{system_message()};
  }
  throw Error{system_message(EADDRNOTAVAIL)};
}

std::optional<ucred> peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

std::uint16_t free_port() {
  // An IPv6 socket covers both families, where the machine has both.
  for (const sa_family_t family : {AF_INET6, AF_INET}) {
    const Descriptor socket{::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (!socket) continue;
    if (family == AF_INET6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    const Endpoint anywhere{.storage = {.ss_family = family}, .size = sizeof(sockaddr_in6)};
    if (::bind(socket.get(), anywhere.get(), anywhere.size) == 0) return local_port(socket.get());
  }
  return 0;
}

}  // namespace heddle
