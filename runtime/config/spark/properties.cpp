#include "runtime/config/spark/properties.hpp"

#include <algorithm>
#include <charconv>

#include "protocol/model/text.hpp"

namespace heddle::spark {
namespace {

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\f"), text.size()));
}

bool continues(std::string_view line) {
  const auto backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

/// Removes what follows a backslash. No key or value that a plan reads goes beyond ASCII.
char take_escape(std::string_view& text) {
  const char letter = text.front();
  text.remove_prefix(1);
  if (letter == 'u' && text.size() >= 4) {
    unsigned code = 0;
    const auto digits = text.substr(0, 4);
    if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr == digits.end()) {
      text.remove_prefix(digits.size());
      return code < 0x80 ? static_cast<char>(code) : '?';
    }
  }
  const auto control = std::string_view{"tnrf"}.find(letter);
  return control == std::string_view::npos ? letter : "\t\n\r\f"[control];
}

/// Removes the text up to the first of `ends` that is not escaped.
std::string take_until(std::string_view& text, std::string_view ends) {
  std::string taken;
  while (!text.empty() && ends.find(text.front()) == std::string_view::npos) {
    const char letter = text.front();
    text.remove_prefix(1);
    taken += letter == '\\' && !text.empty() ? take_escape(text) : letter;
  }
  return taken;
}

void add_entry(Properties& properties, std::string_view entry) {
  const auto key = take_until(entry, "=: \t\f");
  entry = skip_blanks(entry);
  if (entry.starts_with('=') || entry.starts_with(':')) entry.remove_prefix(1);
  properties[key] = trim(take_until(entry, ""));
}

}  // namespace

Properties parse_properties(std::string_view text) {
  Properties properties;
  while (!text.empty()) {
    auto line = skip_blanks(take_line(text));
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    std::string entry;
    for (; continues(line); line = skip_blanks(take_line(text))) {
      entry += line.substr(0, line.size() - 1);
    }
    add_entry(properties, entry.append(line));
  }
  return properties;
}

}  // namespace heddle::spark
