#pragma once

#include <list>
#include <set>
#include <string>
#include <string_view>

#include <catch2/catch.hpp>

#include "tests/cluster/process.hpp"
#include "tests/support/files.hpp"

namespace heddle::testing {

/// A user's home, from which no other cluster can be found. Commands run in it, and nothing that
/// they started outlives it.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// `words` are split at blanks. A `script` follows them as `-- sh -c SCRIPT`. In it,
  /// `await FILE` waits for the test or another task to make that file.
  Process& start(std::string_view words, std::string_view script = {});
  Result heddle(std::string_view words, std::string_view script = {});
  /// For other programs, or for words with blanks after $HEDDLE.
  Process& start_shell(const std::string& script) { return spawn({"/bin/sh", "-c", script}); }
  Result shell(const std::string& script) { return start_shell(script).finish(); }

  void set_variable(const std::string& name, const std::string& value);
  /// Each later command calls this before its program starts.
  void set_preparation(std::function<bool()> prepare) {
    surroundings_.prepare = std::move(prepare);
  }
  std::filesystem::path path(std::string_view name) const { return home_.path() / name; }
  void write(std::string_view name, std::string_view content = {}) const;
  std::string read(std::string_view name) const { return contents_of(path(name)); }

  /// Waits for a script to write a process's id and a newline to the file.
  pid_t pid_in(std::string_view name) const;
  /// Waits until every command has exited, and so have the keepers and tasks that they left.
  bool falls_quiet();

 private:
  Process& spawn(std::vector<std::string> command);

  TempFolder home_;
  TempFolder records_;
  Surroundings surroundings_{.folder = home_.path()};
  std::list<Process> processes_;
};

bool is_alive(pid_t pid);

/// For the output of tasks that run in any order.
using Lines = std::multiset<std::string>;
Lines lines_of(const std::string& text);

/// Matches a command that exits with `code`, and says one line which has all of `words` in it.
class Complains : public Catch::MatcherBase<Result> {
 public:
  Complains(int code, std::initializer_list<std::string_view> words)
      : code_{code}, words_(words.begin(), words.end()) {}

  bool match(const Result& result) const override;
  std::string describe() const override;

 private:
  int code_;
  std::vector<std::string> words_;
};

}  // namespace heddle::testing
