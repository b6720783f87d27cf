#pragma once

#include <string_view>

#include "heddle/client.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/line_merger.hpp"

namespace heddle::cli {

/// Passes a job's output to the console: unchanged for one task, in whole lines for many.
class Relay {
 public:
  Relay(Console& console, bool many_tasks);

  void pass(const TaskStatus& attempt, Stream stream, std::string_view bytes);
  void mark_gap(const TaskStatus& attempt, Stream stream, std::uint64_t bytes);
  void attempt_changed(const TaskStatus& attempt);
  void output_lost(const TaskStatus& attempt, std::string_view why);
  void finish();

  /// Whether nothing is missing but the output of attempts that did not succeed.
  bool is_whole() const { return is_whole_; }

 private:
  void finish(const TaskStatus& attempt);

  Console& console_;
  bool many_tasks_;
  bool is_whole_ = true;
  LineMerger out_;
  LineMerger err_;
};

}  // namespace heddle::cli
