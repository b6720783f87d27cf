#pragma once

#include <filesystem>

#include "runtime/agent/keeper/disk_space.hpp"
#include "runtime/agent/keeper/launcher.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle::keeper {

/// The output of a node's attempts: STATE/logs/EPOCH-JOB/TASK.ATTEMPT.out and .err.
///
/// A file that has been trimmed has the sticky bit, and a hole where its middle was. So every byte
/// keeps its offset. While an attached client has yet to read all of a file, an empty, sparse file
/// stands beside it whose size is how far the client has come.
class Logs {
 public:
  static constexpr const char* read_mark_suffix = ".read";

  explicit Logs(const std::filesystem::path& state) : root_{state / "logs"} {}

  bool exist() const;
  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path folder_of(const AttemptKey& key) const;
  std::filesystem::path file_of(const AttemptKey& key, const char* stream) const;

  DiskSpace disk_space() const { return DiskSpace::at(root_.parent_path()); }

  /// Locked for as long as it is open, so that nobody removes it. None, with `errno` set, on
  /// failure.
  Descriptor create(const AttemptKey& key, const char* stream, bool attached) const;

  /// The sizes of an ended attempt's files. A stream that was never written to has none.
  OutputOffsets finish(const AttemptKey& key) const;
  Launcher::Output read(const AttemptKey& key, OutputOffsets from) const;

  // As in `Launcher`.
  void note_read(const AttemptKey& key, OutputOffsets to) const;
  void renew_attachment(const AttemptKey& job) const;

 private:
  std::filesystem::path root_;
};

}  // namespace heddle::keeper
