#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/stat.h>

#include "protocol/wire/wire.hpp"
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

/// The files of containers' log folders. Those of an ended container are copied to
/// STATE/logs/EPOCH-JOB/TASK.ATTEMPT.file.NAME, where they are pruned with all other output.
class ContainerLogs {
 public:
  /// The file that says what could not be kept, if there was any such thing.
  static constexpr const char* omissions_file = "heddle-omissions";

  explicit ContainerLogs(std::filesystem::path state) : state_{std::move(state)} {}

  /// Copies the files, with at most `most_bytes` of them all. The largest lose their middles.
  /// It may take long, and may be repeated.
  void keep(const AttemptKey& key, const LogFolder& folder, std::uint64_t most_bytes) const;
  /// The limit for one container, or less if the disk is short.
  std::uint64_t allowance() const;

  /// From the container's own folder if it still has one, and else from the copies.
  wire::Output read(const AttemptKey& key, const std::optional<LogFolder>& folder,
                    const std::string& file, std::uint64_t from) const;

 private:
  std::filesystem::path copy_of(const AttemptKey& key, const std::string& name) const;
  std::vector<std::string> copied_names(const AttemptKey& key) const;
  Descriptor create(const AttemptKey& key, const std::string& name) const;

  std::filesystem::path state_;
};

}  // namespace heddle::yarn
