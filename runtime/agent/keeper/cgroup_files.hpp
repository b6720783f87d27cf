#pragma once

#include <filesystem>
#include <string_view>

namespace heddle::keeper {

/// Changes the cgroup file system. A test's stand-in plays the kernel's part in a plain folder.
class CgroupFiles {
 public:
  virtual ~CgroupFiles() = default;

  /// Throws `Error`, unless the cgroup is there afterwards.
  virtual void make(const std::filesystem::path& cgroup) const;
  /// Throws `Error`.
  virtual void write(const std::filesystem::path& file, std::string_view text) const;
  /// Kills what is in a cgroup and in those beneath it, and removes them. False if a process hangs.
  virtual bool remove(const std::filesystem::path& cgroup) const;
};

}  // namespace heddle::keeper
