#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "heddle/cluster.hpp"
#include "heddle/job.hpp"

namespace heddle::cli {

/// What a piece of text means to its reader. The words say it too, so colour is never needed.
enum class Style : std::uint8_t { plain, heading, active, good, caution, bad };

Style style_of(State state);
Style style_of(NodeState state);
Style style_of(DeviceState state);

struct Palette {
  bool colours = false;

  /// It colours if `descriptor` is a terminal that can, and NO_COLOR is unset or empty.
  static Palette of(int descriptor);
  static Palette of_stdout();

  std::string paint(Style style, std::string_view text) const;
};

/// Whether TERM says that the terminal takes no escape sequences.
bool terminal_is_dumb();

}  // namespace heddle::cli
