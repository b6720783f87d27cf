#pragma once

#include <string>
#include <vector>

#include "heddle/error.hpp"
#include "protocol/attempt.hpp"

namespace heddle::keeper {

/// The command was not found, or cannot be run.
class BadCommand : public Error {
 public:
  BadCommand(int exit_code, const std::string& message) : Error{message}, exit_code_{exit_code} {}
  int exit_code() const { return exit_code_; }

 private:
  int exit_code_;
};

/// A task's command, ready to run. While it lasts, this process is in the task's folder.
class Command {
 public:
  /// Enters the folder and finds the program. Throws `BadCommand`, or another `Error`.
  explicit Command(const Launch& launch);

  /// Returns only if it fails, with `errno` set. The caller may be the child of a vfork.
  void exec() const noexcept;
  /// Puts that `errno` into words.
  BadCommand explain(int fault) const;

 private:
  /// Leaves the folder afterwards, so that it can be unmounted.
  struct Visit {
    explicit Visit(const std::string& folder);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();
  };

  Visit visit_;
  std::vector<std::string> variables_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  std::string program_;
};

}  // namespace heddle::keeper
