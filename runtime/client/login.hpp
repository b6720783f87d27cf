#pragma once

#include <filesystem>

#include "protocol/wire.hpp"

namespace heddle {

/// Asks the manager on this machine for this process's user's token. It confirms `token` if that is
/// one already. Throws `Error`.
wire::LoggedIn log_in(const std::filesystem::path& socket, const std::string& token);

}  // namespace heddle
