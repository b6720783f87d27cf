#pragma once

#include "runtime/base/net/credentials.hpp"
#include "runtime/base/posix/descriptor.hpp"

// Setting up TLS is a third of what a short command costs. So a manager that listens on TCP has a
// Unix socket too, for commands on its own machine, and the kernel vouches for it there.
namespace heddle {

/// Where the manager that these credentials name has it.
std::string shortcut_of(const Credentials& credentials);

/// Connected, if root or this process's own user listens there. Either could read the token anyway.
Descriptor take_shortcut(const Credentials& credentials);

}  // namespace heddle
