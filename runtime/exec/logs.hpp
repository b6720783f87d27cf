#pragma once

#include <filesystem>

#include "runtime/exec/launcher.hpp"
#include "runtime/net/descriptor.hpp"

namespace heddle::keeper {

/// The output of a node's attempts: STATE/logs/EPOCH-JOB/TASK.ATTEMPT.out and .err.
class Logs {
 public:
  struct Files {
    Descriptor out;
    Descriptor err;
  };

  explicit Logs(const std::filesystem::path& state) : root_{state / "logs"} {}

  bool exist() const;
  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path folder_of(const AttemptKey& key) const;
  std::filesystem::path file_of(const AttemptKey& key, const char* stream) const;

  /// Throws `Error`.
  Files create(const AttemptKey& key) const;
  /// To its stdout, as far as the disk allows.
  void append(const AttemptKey& key, std::string_view bytes) const;
  /// The sizes of an ended attempt's files. Removes those that are empty, as most are.
  OutputOffsets finish(const AttemptKey& key) const;
  Launcher::Output read(const AttemptKey& key, OutputOffsets from) const;

 private:
  std::filesystem::path root_;
};

}  // namespace heddle::keeper
