#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heddle {

/// A credential file: where the manager is, how to recognise it, and who the holder is.
struct Credentials {
  std::string address;      ///< "HOST:PORT", "[::1]:PORT" or "unix:PATH".
  std::string fingerprint;  ///< SHA-256 of the manager's certificate. Empty for a Unix socket.
  std::string token;
  std::vector<std::string> managers;  ///< The addresses of all, if there are several.
};

/// Throws `Error`, naming the file and what is wrong with it.
Credentials read_credentials(const std::filesystem::path& file);

std::string to_text(const Credentials& credentials);

/// Replaces the file atomically, with mode 0600.
void write_credentials(const std::filesystem::path& file, const Credentials& credentials);

}  // namespace heddle
