#pragma once

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle {

/// A cell that a spreadsheet would run as a formula, quoted or not, gets an apostrophe in front.
inline std::string csv_line(std::vector<std::string> cells) {
  for (auto& cell : cells) {
    cell = printable(cell);
    if (cell.find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",;\"") == std::string::npos) continue;
    cell = fmt::format("\"{}\"", boost::replace_all_copy(cell, "\"", "\"\""));
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace heddle
