#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <sys/socket.h>

#include "runtime/base/net/address.hpp"
#include "runtime/base/posix/descriptor.hpp"

// Sockets are made here and not by Asio, which would leave them open in a host's child processes.
namespace heddle {

/// An address as the kernel takes it.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = 0;
  std::shared_ptr<Descriptor> folder;  ///< The way to a Unix socket whose path is too long.

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

/// Whether `resolve` would have to ask a name server, and so could block.
bool needs_look_up(const Address& address);

/// At least one endpoint, best first. Throws `Error` with the bare cause.
std::vector<Endpoint> resolve(const Address& address);

/// A stream socket that does not block and closes on exec. Throws `Error` with the bare cause.
Descriptor open_socket(const Endpoint& endpoint);

/// Sends small frames at once, and notices a dead peer after `limits::dead_peer_time`.
void tune_tcp(int socket);

/// Notices a dead peer as soon when there is data in flight. Not for the manager's side: it would
/// also drop a client that has stopped reading, as one does whose output goes to a pager.
void limit_time_unacknowledged(int socket);

/// The `errno` with which connecting has failed, or 0.
int pending_error(int socket);
bool has_hung_up(int socket);
std::uint16_t local_port(int socket);

/// Binds without listening, which keeps the port from being given out by chance. Sets one that was
/// 0. Throws `Error` with the bare cause.
Descriptor reserve(Address& address);

/// Who is at the other end of a Unix socket, as the kernel saw it when that end was made.
std::optional<ucred> peer_of(int socket);

/// A TCP port that is unused on all of this machine's addresses, or 0. Nothing listens on it.
std::uint16_t free_port();

}  // namespace heddle
