#pragma once

#include <string>

#include "heddle/client.hpp"
#include "runtime/cli/relay.hpp"

namespace heddle::cli {

/// Adds the files of a YARN application's log folders to what `heddle logs` prints: each under a
/// heading as `tail` writes them, or with --file that one alone.
class LogFilePrinter {
 public:
  /// `watcher` must already print the job's streams. Throws `Error` if it names a file, and the
  /// job is of a kind that has none.
  LogFilePrinter(Console& console, Relay& relay, const JobSummary& job, Watcher& watcher);
  LogFilePrinter(const LogFilePrinter&) = delete;
  LogFilePrinter& operator=(const LogFilePrinter&) = delete;

  /// Throws `Error` if no container had the file that was named.
  void finish() const;

 private:
  void head(const TaskStatus& attempt, std::string_view name);

  Console& console_;
  JobId job_;
  std::string missing_;
  std::string heading_;  ///< The last one.
  bool has_printed_ = false;
};

}  // namespace heddle::cli
