#pragma once

#include <string>
#include <vector>

#include "runtime/cli/console.hpp"

namespace heddle::cli {

struct Cell {
  // Not explicit, so that a row reads as a list of texts.
  Cell(std::string words, Style colour = Style::plain) : text{std::move(words)}, style{colour} {}
  Cell(const char* words) : text{words} {}

  std::string text;
  Style style = Style::plain;
};

/// The name of a job's, node's or device's state, in its colour.
template <class Enum>
Cell state_cell(Enum state) {
  return {std::string{to_string(state)}, style_of(state)};
}

/// Columns of text, aligned. Cells may hold anyone's text: control characters come out escaped.
class Table {
 public:
  explicit Table(const std::vector<std::string>& headings);

  void add(std::vector<Cell> row);

  /// Leaves out a column that is empty in every row, and shows any other empty cell as "-".
  std::string render(Palette palette = {}) const;

 private:
  std::vector<std::vector<Cell>> rows_;  // The headings first.
};

}  // namespace heddle::cli
