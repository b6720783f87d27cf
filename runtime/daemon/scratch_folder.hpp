#pragma once

#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle {

/// A temporary folder, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code fault;
    const auto parent = std::filesystem::temp_directory_path(fault);
    auto name = std::filesystem::absolute(parent / "heddle-XXXXXX").string();
    if (fault || ::mkdtemp(name.data()) == nullptr) {
      throw Error{fmt::format("cannot make a temporary folder ({}); set TMPDIR to a writable one",
                              fault ? fault.message() : system_message())};
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    // The departing keeper removes files too, and remove_all gives up at one that has vanished.
    std::error_code fault;
    do {
      std::filesystem::remove_all(path_, fault);
    } while (fault == std::errc::no_such_file_or_directory);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace heddle
