#include "runtime/sim/workload/formats/rows.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle::workload {
namespace {

using Cells = Rows::Cells;

constexpr std::string_view separators = ",;\t ";
constexpr std::size_t most_titles = 50;
constexpr double most_seconds = 1e10;  // Enough for times since 1970.

/// Trailing cells that are empty are left out: spreadsheets pad rows with them.
/// There are none at all if a quote is left open.
Cells split(std::string_view line, char separator) {
  Cells cells(1);
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const bool parts = letter == separator || (separator == ' ' && letter == '\t');
    if (letter == '"' && quoted && line.substr(at + 1).starts_with('"')) {
      cells.back() += line[at++];
    } else if (letter == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
    } else if (quoted || !parts) {
      cells.back() += letter;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  if (quoted) return {};
  for (auto& cell : cells) cell = std::string{trim(cell)};
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string as_heading(std::string_view cell) {
  auto heading = to_lower(cell);
  std::ranges::replace_if(heading, [](char c) { return c == ' ' || c == '-'; }, '_');
  return heading;
}

bool is_blank(std::string_view line) {
  return line.find_first_not_of(",;\t \"") == std::string_view::npos;
}

bool is_total(std::string_view first_cell) {
  const auto word = to_lower(first_cell);
  return word == "total" || word == "totals" || word == "grand total";
}

/// "64.000" is 64 in one country and 64000 in the next.
bool may_group_thousands(std::string_view text) {
  const auto point = text.find('.');
  return point >= 1 && point <= 3 && point + 4 == text.size() && !text.starts_with('0') &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

std::optional<Rows> Rows::find(const Source& source, char comment,
                               const std::function<bool(const Cells&)>& begins) {
  if (source.text.find('\0') != std::string_view::npos) {
    throw Error{fmt::format("{} is not plain text; unpack it, or save it as UTF-8",
                            printable(source.name))};
  }
  Rows rows{source, comment};
  while (!rows.rest_.empty() && rows.titles_ <= most_titles) {
    const auto line = rows.take_line();
    if (is_blank(line) || rows.is_comment(line)) continue;
    for (const char separator : separators) {
      rows.separator_ = separator;
      rows.cells_ = split(line, separator);
      rows.width_ = rows.cells_.size();
      if (begins(rows.cells_)) return rows;
    }
    ++rows.titles_;
  }
  return std::nullopt;
}

std::optional<Rows> Rows::find_header(const Source& source, std::string_view column) {
  auto rows = find(source, '#', [&](const Cells& cells) {
    return std::ranges::find(cells, column, as_heading) != cells.end();
  });
  if (!rows) return std::nullopt;
  std::ranges::transform(rows->cells_, std::back_inserter(rows->header_), as_heading);
  rows->asked_for_.resize(rows->width_);
  return rows;
}

std::optional<Rows> Rows::find_record(const Source& source, char comment, std::size_t fields) {
  // Not all need be numbers, or a first row with one bad cell would pass for a title.
  return find(source, comment, [&](const Cells& cells) {
    const auto is_number = [](auto& cell) { return java_number<double>(cell).has_value(); };
    return cells.size() == fields &&
           3 * std::ranges::count_if(cells, is_number) >= std::ssize(cells);
  });
}

std::string_view Rows::take_line() {
  ++line_;
  const auto line = heddle::take_line(rest_);
  if (line.size() <= limits::workload_line_bytes) return line;
  throw fault(fmt::format("it is longer than {} KiB", limits::workload_line_bytes / limits::kib));
}

// Under a header, a full row that begins with "#" is one whose first cell does.
bool Rows::is_comment(std::string_view line) const {
  return trim(line).starts_with(comment_) &&
         (header_.empty() || std::ranges::count(line, separator_) + 1 < std::ssize(header_));
}

bool Rows::next() {
  while (!rest_.empty()) {
    const auto line = take_line();
    if (is_blank(line) || is_comment(line)) continue;
    cells_ = split(line, separator_);
    if (cells_.empty()) throw fault("a quote is left open; keep each row on one line");
    if (is_total(cells_.front())) throw fault("this looks like a row of totals; remove it");
    if (std::ranges::equal(cells_, header_, {}, as_heading)) continue;
    if (cells_.size() > width_ || (header_.empty() && cells_.size() < width_)) {
      throw fault(
          fmt::format("it has {} fields, where the first row has {}", cells_.size(), width_));
    }
    cells_.resize(width_);
    return true;
  }
  return false;
}

std::optional<Column> Rows::column(std::initializer_list<std::string_view> names) {
  std::optional<Column> found;
  for (std::size_t index = 0; index < header_.size(); ++index) {
    const auto* name = std::ranges::find(names, header_[index]);
    if (name == names.end()) continue;
    if (found) throw fault(fmt::format("two columns give the {}; remove one", *names.begin()));
    found = {index, *name};
    asked_for_[index] = true;
  }
  return found;
}

Column Rows::required_column(std::initializer_list<std::string_view> names) {
  if (const auto found = column(names)) return *found;
  throw fault(fmt::format("the header has no column {}", *names.begin()));
}

Cells Rows::other_columns() const {
  Cells others;
  for (std::size_t index = 0; index < header_.size(); ++index) {
    if (!asked_for_[index] && !header_[index].empty()) others.push_back(quote(header_[index]));
  }
  return others;
}

std::string Rows::text(const std::optional<Column>& column) const {
  return column ? text(*column) : std::string{};
}

double Rows::number(const Column& column, double least, double most) const {
  const auto& cell = text(column);
  const auto value = java_number<double>(cell);
  if (value && may_group_thousands(cell)) {
    throw fault(
        fmt::format("{} is {}, where the point may group thousands; write it in digits "
                    "alone, or give a fraction fewer or more decimals",
                    column.name, quote(cell)));
  }
  if (value && *value >= least && *value <= most) return *value;
  throw fault(fmt::format("{} is {}, but must be a plain number from {:.0f} to {:.0f}", column.name,
                          cell.empty() ? "empty" : quote(cell), least, most));
}

std::int64_t Rows::whole(const Column& column, std::int64_t least, std::int64_t most) const {
  const auto value = number(column, static_cast<double>(least), static_cast<double>(most));
  if (value == std::floor(value)) return static_cast<std::int64_t>(value);
  throw fault(fmt::format("{} is {}; write it as a whole number, in digits alone", column.name,
                          quote(text(column))));
}

std::optional<Span> Rows::seconds_if_known(const Column& column) const {
  if (number(column, -1, most_seconds) < 0) return std::nullopt;
  return seconds(column);
}

Span Rows::seconds(const Column& column) const {
  return std::chrono::round<Span>(std::chrono::duration<double>{number(column, 0, most_seconds)});
}

Error Rows::fault(std::string_view problem) const {
  return Error{fmt::format("{}, line {}: {}", printable(name_), line_, problem)};
}

}  // namespace heddle::workload
