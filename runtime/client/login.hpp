#pragma once

#include <filesystem>

#include "heddle/cluster.hpp"

namespace heddle {

struct SavedLogin {
  std::filesystem::path file;
  TokenStatus holder;
};

/// Asks the manager on this machine for this process's user's token, and saves it among the user's
/// credential files. A saved token that is still good is kept. Throws `Error`.
SavedLogin log_in_and_save(const std::filesystem::path& socket);

}  // namespace heddle
