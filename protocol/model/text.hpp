#pragma once

#include <charconv>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
/// Whether `text` has `part`, which is in lower case, in it in any case.
bool mentions(std::string_view text, std::string_view part);

/// The number that is the whole of `text`, if there is one and it fits.
template <class Number, class... Base>
std::optional<Number> to_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// The same as Java reads it, which allows a "+" in front.
template <class Number, class... Base>
std::optional<Number> java_number(std::string_view text, Base... base) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return to_number<Number>(text, base...);
}

/// The items between separators, trimmed, without the empty ones.
std::vector<std::string> split_list(std::string_view text, char separator = ',');

/// Removes the first line of `text` and returns it, less its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// `text` with control characters escaped, so that it stays text on a terminal or in a log.
std::string printable(std::string_view text);

/// Someone's text for use in a message: printable, in quotes, and cut short if it is long.
std::string quote(std::string_view text);

/// "a, b or c", with a count in place of all but the first few.
std::string enumerate(std::span<const std::string> items, std::string_view conjunction);

/// How many letters must be added, removed or replaced to make one text of the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);

/// A user's file, less its UTF-8 byte-order mark. Throws `Error` if it is unreadable or too large.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes);

}  // namespace heddle
