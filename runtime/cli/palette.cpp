#include "runtime/cli/palette.hpp"

#include <cstdlib>

#include <fmt/core.h>
#include <unistd.h>

#include "protocol/job_update.hpp"

namespace heddle::cli {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Only the terminal's own colours, which its theme keeps legible.
int code_of(Ink ink) {
  switch (ink) {
    case Ink::heading:
      return 1;
    case Ink::active:
      return 36;
    case Ink::good:
      return 32;
    case Ink::caution:
      return 33;
    case Ink::bad:
      return 31;
    default:
      return 0;
  }
}

}  // namespace

Ink ink_of(State state) {
  switch (state) {
    case State::pending:
      return Ink::plain;
    case State::running:
      return Ink::active;
    case State::succeeded:
      return Ink::good;
    default:
      return is_failure(state) ? Ink::bad : Ink::caution;
  }
}

Ink ink_of(NodeState state) {
  if (state == NodeState::ready) return Ink::good;
  return state == NodeState::lost ? Ink::bad : Ink::caution;
}

Ink ink_of(DeviceState state) {
  if (state == DeviceState::unhealthy) return Ink::bad;
  return state == DeviceState::in_use ? Ink::active : Ink::plain;
}

Palette Palette::of(int descriptor) {
  return {::isatty(descriptor) == 1 && variable("NO_COLOR").empty() && !terminal_is_dumb()};
}

Palette Palette::of_stdout() { return of(STDOUT_FILENO); }

std::string Palette::paint(Ink ink, std::string_view text) const {
  if (!colours || ink == Ink::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", code_of(ink), text);
}

bool terminal_is_dumb() { return variable("TERM") == "dumb"; }

}  // namespace heddle::cli
