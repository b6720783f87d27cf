#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"
#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {

/// A file's text, and its name for messages.
struct Source {
  std::string_view text;
  std::string name;
};

/// A place in a row, and what to call it.
struct Column {
  std::size_t index = 0;
  std::string_view name;
};

/// Reads a table whose cells are split by commas, semicolons, tabs or blanks, and may be quoted.
/// Blank rows and comments are passed over. Whatever is amiss throws `Error` with its line.
class Rows {
 public:
  using Cells = std::vector<std::string>;

  /// Stands on the header that has this column, which also settles the separator.
  /// Nothing, if there is none near the top.
  static std::optional<Rows> find_header(const Source& source, std::string_view column);
  /// The same for the first row of numbers in a table with no header.
  static std::optional<Rows> find_record(const Source& source, char comment, std::size_t fields);

  /// Moves on to a row as wide as the first. False at the end.
  bool next();
  /// The lines above the first row that are neither blank nor comments.
  std::size_t titles() const { return titles_; }

  /// By any of its names, in a table that begins with a header.
  std::optional<Column> column(std::initializer_list<std::string_view> names);
  Column required_column(std::initializer_list<std::string_view> names);
  /// The headings that nobody has asked for.
  Cells other_columns() const;

  const std::string& text(const Column& column) const { return cells_[column.index]; }
  std::string text(const std::optional<Column>& column) const;
  double number(const Column& column, double least, double most) const;
  std::int64_t whole(const Column& column, std::int64_t least, std::int64_t most) const;
  /// Nothing for -1, which stands for unknown.
  std::optional<Span> seconds_if_known(const Column& column) const;
  Span seconds(const Column& column) const;

  Error fault(std::string_view problem) const;

 private:
  Rows(const Source& source, char comment)
      : rest_{source.text}, name_{source.name}, comment_{comment} {}

  static std::optional<Rows> find(const Source& source, char comment,
                                  const std::function<bool(const Cells&)>& begins);
  std::string_view take_line();
  bool is_comment(std::string_view line) const;

  std::string_view rest_;
  std::string name_;
  char comment_;
  char separator_ = ',';
  std::size_t line_ = 0;
  std::size_t titles_ = 0;
  Cells header_;  ///< Empty if there is none.
  std::vector<bool> asked_for_;
  std::size_t width_ = 0;
  Cells cells_;
};

}  // namespace heddle::workload
