#include "runtime/gateways/yarn/peer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "runtime/base/net/socket.hpp"

namespace heddle::yarn {
namespace {

/// An IP address and port in the form that the kernel's socket tables have.
struct End {
  explicit End(const sockaddr_storage& storage) {
    if (storage.ss_family == AF_INET) {
      const auto& address = reinterpret_cast<const sockaddr_in&>(storage);
      port = address.sin_port;
      host[0] = address.sin_addr.s_addr;
      is_loopback = ntohl(host[0]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    } else if (storage.ss_family == AF_INET6) {
      const auto& address = reinterpret_cast<const sockaddr_in6&>(storage);
      port = address.sin6_port;
      std::memcpy(host.data(), &address.sin6_addr, sizeof host);
      is_loopback = IN6_IS_ADDR_LOOPBACK(&address.sin6_addr) ||
                    (IN6_IS_ADDR_V4MAPPED(&address.sin6_addr) &&
                     ntohl(host[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
    }
  }

  in_port_t port = 0;
  std::array<std::uint32_t, 4> host{};
  bool is_loopback = false;
};

sockaddr_storage address_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  ask(socket, reinterpret_cast<sockaddr*>(&storage), &size);
  return storage;
}

}  // namespace

bool is_loopback(const Address& address) {
  return std::ranges::all_of(resolve(address),
                             [](const Endpoint& each) { return End{each.storage}.is_loopback; });
}

std::optional<uid_t> uid_of_peer(int socket) {
  const auto own_address = address_of(socket, ::getsockname);
  const End own{own_address};
  const End peer{address_of(socket, ::getpeername)};
  // A call to one of this machine's other addresses goes over loopback too.
  if (!peer.is_loopback && peer.host != own.host) return std::nullopt;

  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST},
             {.sdiag_family = static_cast<std::uint8_t>(own_address.ss_family),
              .sdiag_protocol = IPPROTO_TCP,
              .id = {.idiag_sport = peer.port,
                     .idiag_dport = own.port,
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  std::ranges::copy(peer.host, question.body.id.idiag_src);
  std::ranges::copy(own.host, question.body.id.idiag_dst);

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  ::send(kernel.get(), &question, sizeof question, 0);
  ::recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT);
  // A socket that its owner has closed is listed as root's, and a listener may answer in its place.
  const bool is_proof = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                        answer.body.idiag_state == TCP_ESTABLISHED && answer.body.idiag_inode != 0;
  return is_proof ? std::optional{answer.body.idiag_uid} : std::nullopt;
}

}  // namespace heddle::yarn
