#pragma once

#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "heddle/error.hpp"

namespace heddle {

/// A private folder, which goes with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code fault;
    const auto parent = std::filesystem::temp_directory_path(fault);
    auto name = std::filesystem::absolute(parent / "heddle-XXXXXX").string();
    if (!fault && ::mkdtemp(name.data()) == nullptr) fault.assign(errno, std::generic_category());
    if (fault)
      throw Error{fmt::format("cannot make a temporary folder ({}); set TMPDIR to a writable one",
                              fault.message())};
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    // A departing keeper removes files too, and remove_all gives up at one that has vanished.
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
