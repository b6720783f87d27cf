#include "runtime/cli/palette.hpp"

#include <cstdlib>

#include <fmt/core.h>
#include <unistd.h>

#include "protocol/model/job_update.hpp"

namespace heddle::cli {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Only the terminal's own colours, which its theme keeps legible.
int code_of(Style style) {
  switch (style) {
    case Style::heading:
      return 1;
    case Style::active:
      return 36;
    case Style::good:
      return 32;
    case Style::caution:
      return 33;
    case Style::bad:
      return 31;
    default:
      return 0;
  }
}

}  // namespace

Style style_of(State state) {
  switch (state) {
    case State::pending:
      return Style::plain;
    case State::running:
      return Style::active;
    case State::succeeded:
      return Style::good;
    default:
      return is_failure(state) ? Style::bad : Style::caution;
  }
}

Style style_of(NodeState state) {
  if (state == NodeState::ready) return Style::good;
  return state == NodeState::lost ? Style::bad : Style::caution;
}

Style style_of(DeviceState state) {
  if (state == DeviceState::unhealthy) return Style::bad;
  return state == DeviceState::in_use ? Style::active : Style::plain;
}

Palette Palette::of(int descriptor) {
  return {::isatty(descriptor) == 1 && variable("NO_COLOR").empty() && !terminal_is_dumb()};
}

Palette Palette::of_stdout() { return of(STDOUT_FILENO); }

std::string Palette::paint(Style style, std::string_view text) const {
  if (!colours || style == Style::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", code_of(style), text);
}

bool terminal_is_dumb() { return variable("TERM") == "dumb"; }

}  // namespace heddle::cli
