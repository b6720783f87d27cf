#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace heddle {

/// A host and a port, or else the path of a Unix socket.
struct Address {
  std::string host;
  std::uint16_t port = 0;
  std::filesystem::path path;

  bool is_unix() const { return !path.empty(); }
  /// Written "unix:@NAME". It has no file, and belongs to one network namespace.
  bool is_abstract() const { return path.native().starts_with('@'); }
};

/// Reads "HOST:PORT", "[::1]:PORT" or "unix:PATH". Throws `Error`.
Address parse_address(std::string_view text);

std::string to_string(const Address& address);

/// This machine's.
std::string host_name();

}  // namespace heddle
