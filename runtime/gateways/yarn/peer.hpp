#pragma once

#include <optional>

#include <sys/types.h>

#include "runtime/base/net/address.hpp"

namespace heddle::yarn {

/// Whether only this machine can reach it. Throws `Error` for a host that is unknown.
bool is_loopback(const Address& address);

/// The user who made the other end of a TCP connection over loopback, as the kernel tells it.
std::optional<uid_t> uid_of_peer(int socket);

}  // namespace heddle::yarn
