#pragma once

#include "runtime/cli/stdin_pump.hpp"

namespace heddle::cli {

/// Joins this process's stdin, or its whole terminal, to each attempt of a job's one task.
class Attachment {
 public:
  Attachment(const std::filesystem::path& cluster, JobId job, Input input);

  /// Once it returns for an attempt that has ended, all that its terminal said has been shown.
  void on_attempt(const TaskStatus& attempt);
  void let_go_of_keys() { pump_.let_go_of_keys(); }
  /// Waits for the rest of what the terminal has to show.
  void finish_showing();

  /// Throws what kept the task from its input, for which the job was cancelled.
  void rethrow() const;

 private:
  void show(const AttemptKey& key, const std::stop_token& stop) const;
  void give_up(const Error& fault);

  std::filesystem::path cluster_;
  JobId job_;
  bool has_terminal_;
  mutable std::mutex mutex_;
  std::optional<Error> failure_;

  std::jthread screen_;
  StdinPump pump_;
};

}  // namespace heddle::cli
