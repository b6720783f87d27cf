#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "protocol/wire/wire.hpp"
#include "runtime/gateways/yarn/node/log_folder.hpp"

namespace heddle::yarn {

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
