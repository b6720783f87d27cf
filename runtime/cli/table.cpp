#include "runtime/cli/table.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "protocol/model/assert.hpp"
#include "protocol/model/text.hpp"

namespace heddle::cli {
namespace {

// fmt knows how wide a character is on a terminal, and tells only by the padding that it adds.
std::size_t width_of(const std::string& text) {
  const auto padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

struct Column {
  std::size_t index = 0;
  std::size_t width = 0;
};

std::vector<Column> columns_in_use(std::span<const std::vector<Cell>> rows) {
  const auto body = rows.subspan(1);
  std::vector<Column> columns;
  for (std::size_t index = 0; index < rows.front().size(); ++index) {
    const auto blank = [&](const auto& row) { return row[index].text.empty(); };
    if (!body.empty() && std::ranges::all_of(body, blank)) continue;
    auto& column = columns.emplace_back(Column{.index = index});
    for (const auto& row : rows) column.width = std::max(column.width, width_of(row[index].text));
  }
  return columns;
}

}  // namespace

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const auto& heading : headings) rows_.front().emplace_back(heading, Style::heading);
}

void Table::add(std::vector<Cell> row) {
  HEDDLE_ASSERT(row.size() == rows_.front().size());
  for (auto& cell : row) cell.text = printable(cell.text);
  rows_.push_back(std::move(row));
}

std::string Table::render(Palette palette) const {
  const auto columns = columns_in_use(rows_);
  std::string text;
  for (const auto& row : rows_) {
    for (const auto& column : columns) {
      const auto& cell = row[column.index];
      const auto shown = cell.text.empty() ? "-" : cell.text;
      text += palette.paint(cell.style, shown);
      text +=
          &column == &columns.back() ? "\n" : std::string(column.width + 2 - width_of(shown), ' ');
    }
  }
  return text;
}

}  // namespace heddle::cli
