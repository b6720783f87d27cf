#pragma once

#include <filesystem>
#include <string>

// What only root can set up. Each says so if the test is to be skipped.
namespace heddle::testing {

/// If not, the test should return.
bool is_root();

/// A mount that only this process, and those that it starts from now on, can see.
class PrivateMount {
 public:
  /// A file system in memory, with such options as "size=1m".
  static PrivateMount small_disk(const std::filesystem::path& folder, const std::string& options);
  static PrivateMount stand_in(const std::filesystem::path& file,
                               const std::filesystem::path& real);
  PrivateMount(const PrivateMount&) = delete;
  PrivateMount& operator=(const PrivateMount&) = delete;
  ~PrivateMount();

  /// If not, the test should return.
  explicit operator bool() const { return mounted_; }

 private:
  PrivateMount(const char* source, std::filesystem::path target, unsigned long flags,
               const char* options);

  std::filesystem::path target_;
  bool mounted_;
};

}  // namespace heddle::testing
