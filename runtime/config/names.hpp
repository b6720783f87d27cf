#pragma once

#include <array>
#include <string_view>

namespace heddle::config {

/// A no-break space, a zero-width space, and the byte-order mark that joining two files leaves.
inline constexpr std::array<std::string_view, 3> unseen_blanks{"\u00a0", "\u200b", "\ufeff"};

bool is_utf8(std::string_view text);

/// It comes with text pasted from a web page, and looks like a separator but is none.
inline bool has_no_break_space(std::string_view text) {
  return text.find("\u00a0") != std::string_view::npos;
}

/// Throws `Error` unless `name` is short and printable. `what` is "queue", "rack" and so on.
void check_name(std::string_view name, std::string_view what);

}  // namespace heddle::config
