#include "runtime/cli/usage_reports.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/cli/table.hpp"

namespace heddle::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr double megabytes_in_a_gigabyte = 1024;

/// The usual three, and any other that somebody has held.
Cells kinds_in(std::span<const Usage> rows) {
  Cells kinds{kind::cpus, kind::gpu, kind::memory};
  for (const auto& row : rows) {
    for (const auto& [kind, hours] : row.hours) {
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
  }
  return kinds;
}

std::string unit_of(const std::string& kind) {
  if (kind == kind::cpus) return "cpu";
  return kind == kind::memory ? "memory_gib" : kind;
}

Cells headings_of(const Cells& kinds) {
  Cells headings{"user", "queue"};
  for (const auto& kind : kinds) headings.push_back(unit_of(kind) + "_hours");
  return headings;
}

Cells cells_of(const Usage& row, const Cells& kinds, int decimals) {
  Cells cells{row.user, row.queue};
  for (const auto& kind : kinds) {
    const auto hours =
        amount_of(row.hours, kind) / (kind == kind::memory ? megabytes_in_a_gigabyte : 1);
    cells.push_back(fmt::format("{:.{}f}", hours, decimals));
  }
  return cells;
}

std::string csv_line(Cells cells) {
  for (auto& cell : cells) {
    cell = printable(cell);
    if (cell.find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",;\"") == std::string::npos) continue;
    cell = fmt::format("\"{}\"", boost::replace_all_copy(cell, "\"", "\"\""));
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace

std::string usage_as_text(std::span<const Usage> rows, Palette palette) {
  const auto kinds = kinds_in(rows);
  auto headings = headings_of(kinds);
  for (auto& heading : headings)
    heading = boost::replace_all_copy(boost::to_upper_copy(printable(heading)), "_", "-");
  Table table{headings};
  for (const auto& row : rows) {
    const auto cells = cells_of(row, kinds, 2);
    table.add({cells.begin(), cells.end()});
  }
  return table.render(palette);
}

std::string usage_as_csv(std::span<const Usage> rows) {
  const auto kinds = kinds_in(rows);
  auto text = csv_line(headings_of(kinds));
  for (const auto& row : rows) text += csv_line(cells_of(row, kinds, 6));
  return text;
}

}  // namespace heddle::cli
