#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/base/posix/descriptor.hpp"

// Reading a file that a user names, which may be a device or a pipe instead.
namespace heddle {

/// None, with `errno` set, if it cannot be read or is no regular file.
inline Descriptor open_regular_file(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  errno = EINVAL;
  if (!S_ISREG(status.st_mode)) return {};  // To open a device may be to use it.
  return Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
}

/// Its next bytes, just as they are. Nothing if a read fails.
inline std::optional<std::string> read_up_to(const Descriptor& file, std::size_t bytes) {
  std::string text;
  std::array<char, 16'384> buffer;
  while (text.size() < bytes) {
    const auto size =
        ::read(file.get(), buffer.data(), std::min(buffer.size(), bytes - text.size()));
    if (size < 0) return std::nullopt;
    if (size == 0) break;
    text.append(buffer.data(), size);
  }
  return text;
}

}  // namespace heddle
