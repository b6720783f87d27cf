#pragma once

#include <optional>
#include <string>

#include "protocol/model/attempt.hpp"

// Running a job's script as it was submitted.
namespace heddle::keeper {

/// Lasts, in the shepherd, from before an attempt's first process until its last has gone. It
/// removes any copy of the script, which the task itself could not do once it has been killed.
class ScriptGuard {
 public:
  /// Throws `Error`.
  explicit ScriptGuard(const Launch& launch);
  ScriptGuard(const ScriptGuard&) = delete;
  ScriptGuard& operator=(const ScriptGuard&) = delete;
  ~ScriptGuard();

  /// A shell reads its script as it goes. Adds to the message if the file was rewritten under it.
  void review(Outcome& outcome) const;

 private:
  const Launch& launch_;
};

/// The word to put in place of the script's, if that file has changed or gone: a copy of the
/// submitted text beside it. The caller has the task's user and folder, and is the guard's process
/// or a child of it. Throws `BadCommand` if no copy can be made.
std::optional<std::string> stand_in_for_script(const Launch& launch);

}  // namespace heddle::keeper
