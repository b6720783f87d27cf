#pragma once

#include <filesystem>
#include <memory>

#include "runtime/client/transport.hpp"

namespace heddle {

/// To a real manager. The file is read for each attempt, since a new manager may rewrite it.
std::unique_ptr<Transport> make_socket_line(std::filesystem::path credential_file);

}  // namespace heddle
