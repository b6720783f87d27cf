#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/base/posix/descriptor.hpp"

namespace heddle {

/// Replaces a file with one of mode 0600, whole or not at all. Throws `Error`.
void write_private_file(const std::filesystem::path& file, std::string_view content);

// Reading a file that a user names, which may be a device or a pipe instead.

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

/// What is in a folder, in no order. Empty if it is unreadable.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// Keeps a state folder for one process, until it is destroyed or the process dies.
class FolderLock {
 public:
  /// Makes the folder if need be. Throws `Error` if it cannot, or if another process has it.
  explicit FolderLock(const std::filesystem::path& folder);

  /// Asks without taking the lock, so that it turns away nobody who is starting.
  static bool is_held(const std::filesystem::path& folder);

 private:
  Descriptor file_;
};

}  // namespace heddle
