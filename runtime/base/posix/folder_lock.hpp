#pragma once

#include <filesystem>

#include "runtime/base/posix/descriptor.hpp"

namespace heddle {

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
