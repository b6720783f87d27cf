#include "runtime/config/toml_value.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <toml++/toml.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::config {

struct TomlValue::Node {
  std::shared_ptr<const toml::node> value;  // Shares ownership of the whole document.
  std::string key;

  TomlValue child(const toml::node& inner, std::string inner_key) const {
    return TomlValue{std::make_shared<const Node>(Node{{value, &inner}, std::move(inner_key)})};
  }

  TomlValue member(const toml::node& inner, std::string_view name) const {
    return child(inner, key.empty() ? toml_key(name) : key + "." + toml_key(name));
  }
};

namespace {

// The length of the string or comment that `text` begins with.
std::size_t opaque_length(std::string_view text) {
  const char mark = text.front();
  if (mark == '#') return std::min(text.find('\n'), text.size());
  const auto closer = text.substr(0, text.starts_with(std::string(3, mark)) ? 3 : 1);
  auto at = closer.size();
  while (at < text.size() && !text.substr(at).starts_with(closer)) {
    at += mark == '"' && text[at] == '\\' ? 2 : 1;
  }
  // Quotes just before the three that close a long string are part of it.
  return std::min(closer.size() == 1 ? at + 1 : text.find_first_not_of(mark, at), text.size());
}

// toml++ recurses over a dotted key without a bound, and takes quadratic time over many of them.
void refuse_excess(std::string_view text, std::string_view origin) {
  const auto at_most = [&](std::size_t count, std::size_t limit, std::string_view what) {
    if (count <= limit) return;
    throw Error{
        fmt::format("{}: the file is past the limit of {} {}", printable(origin), limit, what)};
  };
  std::size_t entries = 0;
  std::size_t parts = 1;
  while (!text.empty()) {
    const char letter = text.front();
    const auto is_in = [&](std::string_view set) {
      return set.find(letter) != std::string_view::npos;
    };
    if (is_in("\n,=")) parts = 1;
    if (is_in(".")) at_most(++parts, limits::toml_key_parts, "parts in a key");
    if (is_in(".,=[")) at_most(++entries, limits::config_entries, "keys and list items");
    text.remove_prefix(is_in("\"'#") ? opaque_length(text) : 1);
  }
}

template <class Type>
const auto& as(const toml::node& node, const TomlValue& value, std::string_view wanted) {
  const auto* typed = node.as<Type>();
  if (!typed) value.refuse(fmt::format("must be {}", wanted));
  return *typed;
}

}  // namespace

TomlValue TomlValue::parse(std::string_view text, std::string_view origin) {
  refuse_excess(text, origin);
  try {
    const auto document = std::make_shared<const toml::table>(toml::parse(text, origin));
    return TomlValue{std::make_shared<const Node>(Node{document, ""})};
  } catch (const toml::parse_error& fault) {
    throw Error{printable(fmt::format("{}:{}: this is not valid TOML: {}", origin,
                                      fault.source().begin.line, fault.description()))};
  }
}

bool TomlValue::is_string() const { return node_->value->is_string(); }
bool TomlValue::is_table() const { return node_->value->is_table(); }

bool TomlValue::boolean() const {
  return as<bool>(*node_->value, *this, "true or false, with no quotes").get();
}

std::int64_t TomlValue::integer() const {
  return as<std::int64_t>(*node_->value, *this, "a whole number, with no quotes").get();
}

double TomlValue::number() const {
  if (node_->value->is_integer()) return static_cast<double>(integer());
  const double value = as<double>(*node_->value, *this, "a number, with no quotes").get();
  if (!std::isfinite(value)) refuse("must be a finite number");
  return value;
}

std::string TomlValue::string() const {
  return as<std::string>(*node_->value, *this, "text in quotes").get();
}

std::vector<TomlValue> TomlValue::items() const {
  std::vector<TomlValue> items;
  for (const auto& item : as<toml::array>(*node_->value, *this, "a list in [brackets]")) {
    items.push_back(node_->child(item, node_->key));
  }
  return items;
}

std::vector<TomlValue::Entry> TomlValue::entries() const {
  std::vector<Entry> entries;
  for (const auto& [key, inner] : as<toml::table>(*node_->value, *this, "a table")) {
    entries.push_back({std::string{key.str()}, node_->member(inner, key.str())});
  }
  std::ranges::stable_sort(entries, std::less<>{}, [](const Entry& entry) {
    return entry.value.node_->value->source().begin;
  });
  return entries;
}

std::optional<TomlValue> TomlValue::find(std::string_view key) const {
  const auto* inner = as<toml::table>(*node_->value, *this, "a table").get(key);
  return inner ? std::optional{node_->member(*inner, key)} : std::nullopt;
}

void TomlValue::refuse_keys_other_than(std::span<const std::string> known) const {
  for (const auto& [key, value] : entries()) {
    if (std::ranges::count(known, key) != 0) continue;
    const auto meant = nearest(key, known);
    value.refuse(meant ? fmt::format("unknown key; the nearest is {}", quote(*meant))
                       : fmt::format("unknown key; here the keys are {}", fmt::join(known, ", ")));
  }
}

std::string TomlValue::place() const {
  const auto& source = node_->value->source();
  return printable(
      fmt::format("{}:{}: {}", source.path ? *source.path : "", source.begin.line, node_->key));
}

void TomlValue::refuse(std::string_view why) const {
  throw Error{fmt::format("{}: {}", place(), why)};
}

bool is_toml(std::string_view text) {
  try {
    return !TomlValue::parse(text, "").entries().empty();
  } catch (const Error&) {
    return false;
  }
}

std::string toml_string(std::string_view text) {
  std::ostringstream out;
  out << toml::toml_formatter{toml::value{std::string{text}},
                              toml::format_flags::allow_unicode_strings};
  return out.str();
}

std::string toml_key(std::string_view key) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, bare) ? std::string{key} : toml_string(key);
}

}  // namespace heddle::config
