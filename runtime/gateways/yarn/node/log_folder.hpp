#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <sys/stat.h>

#include "runtime/base/posix/descriptor.hpp"

namespace heddle::yarn {

/// A container's log folder. Its user may put anything there, and the agent may be root, so this
/// sees only that user's own plain files, follows no link, and never waits.
class LogFolder {
 public:
  struct File {
    std::string name;  ///< Its path below the folder.
    std::uint64_t bytes = 0;
  };

  struct Contents {
    std::vector<File> files;             ///< By name, each folder's before those below it.
    std::vector<std::string> omissions;  ///< What is left out, and why.
  };

  /// `container` is the container's own folder, which need not exist.
  explicit LogFolder(const std::filesystem::path& container);

  Contents survey() const;
  /// None, if there is no such file.
  Descriptor open(const std::string& name) const;

 private:
  struct Search : Contents {
    std::size_t entries = 0;
    std::size_t surplus_files = 0;
  };

  bool is_own_file(const struct stat& status) const;
  void search(const Descriptor& folder, const std::string& prefix, Search& found) const;

  Descriptor folder_;
  uid_t owner_ = 0;
  bool is_shared_ = false;
};

}  // namespace heddle::yarn
