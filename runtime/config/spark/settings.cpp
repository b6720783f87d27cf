#include "runtime/config/spark/settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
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

struct Unit {
  std::string_view suffix;
  std::int64_t times = 1;
  std::int64_t over = 1;
};

constexpr std::int64_t decimal_unit(int power) {
  return power == 0 ? 1 : 1000 * decimal_unit(power - 1);
}

constexpr std::int64_t binary_unit(int power) { return std::int64_t{1} << (10 * power); }

// Hadoop's units, and the three in lower case that Spark translates.
constexpr auto resource_units = std::to_array<Unit>({
    {""},
    {"k", decimal_unit(1)},
    {"M", decimal_unit(2)},
    {"G", decimal_unit(3)},
    {"T", decimal_unit(4)},
    {"P", decimal_unit(5)},
    {"g", decimal_unit(3)},
    {"t", decimal_unit(4)},
    {"p", decimal_unit(5)},
    {"Ki", binary_unit(1)},
    {"Mi", binary_unit(2)},
    {"Gi", binary_unit(3)},
    {"Ti", binary_unit(4)},
    {"Pi", binary_unit(5)},
    {"m", 1, decimal_unit(1)},
    {"u", 1, decimal_unit(2)},
    {"n", 1, decimal_unit(3)},
});

/// Removes the whole number at the front of `text`.
std::optional<std::int64_t> take_digits(std::string_view& text) {
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || text.front() == '-') return std::nullopt;
  text = {rest, text.end()};
  return value;
}

std::optional<int> power_of_1024(std::string_view suffix) {
  if (suffix == "b") return 0;
  if (suffix.ends_with('b')) suffix.remove_suffix(1);
  const auto place = std::string_view{"kmgtp"}.find(suffix);
  if (suffix.size() != 1 || place == std::string_view::npos) return std::nullopt;
  return static_cast<int>(place) + 1;
}

std::optional<std::string> key_meant(const std::string& key, const std::set<std::string>& known) {
  // Any further apart, and Spark's own keys would pass for slips: spark.driver.port, for one.
  constexpr std::size_t slips = 2;
  const auto lower = to_lower(key);
  const auto found = std::ranges::find_if(known, [&](const std::string& other) {
    return key.size() <= other.size() + slips && other.size() <= key.size() + slips &&
           edit_distance(lower, to_lower(other)) <= slips;
  });
  return found == known.end() ? std::nullopt : std::optional{*found};
}

bool looks_like_a_key(std::string_view key) {
  return key.starts_with("spark.") && key.find_first_of(",;|\"'") == std::string_view::npos &&
         std::ranges::all_of(key, [](unsigned char letter) { return std::isgraph(letter) != 0; });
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

Settings::Settings(Properties properties, std::string_view origin)
    : properties_{std::move(properties)}, origin_{origin} {}

Settings Settings::read(const std::filesystem::path& file) {
  const auto content = read_file(file, limits::spark_file_bytes);
  if (content.find('\0') != std::string::npos) {
    throw Error{fmt::format("{} holds a NUL, as UTF-16 and binary files do; save it as UTF-8 text",
                            printable(file.string()))};
  }
  return {parse_properties(content), file.string()};
}

std::optional<std::string> Settings::text(const std::string& key) {
  asked_.insert(key);
  const auto found = properties_.find(key);
  return found == properties_.end() ? std::nullopt : std::optional{found->second};
}

bool Settings::is_on(const std::string& key) {
  const auto word = to_lower(text(key).value_or("false"));
  if (word != "true" && word != "false") throw bad_value(key, "true or false");
  return word == "true";
}

std::optional<std::int64_t> Settings::count(const std::string& key, std::int64_t least) {
  const auto written = text(key);
  if (!written) return std::nullopt;
  const auto value = java_number<std::int32_t>(*written);
  if (!value || *value < least) {
    throw bad_value(key, fmt::format("a whole number from {} to {}", least,
                                     std::numeric_limits<std::int32_t>::max()));
  }
  return *value;
}

std::optional<double> Settings::decimal(const std::string& key) {
  const auto written = text(key);
  if (!written) return std::nullopt;
  const auto value = java_number<double>(*written);
  if (!value || !std::isfinite(*value)) throw bad_value(key, "a number, such as 2 or 0.25");
  return value;
}

std::optional<double> Settings::megabytes(const std::string& key, std::string_view default_unit) {
  const auto written = text(key);
  if (!written) return std::nullopt;
  const auto lower = to_lower(*written);
  std::string_view suffix = lower;
  const auto number = take_digits(suffix);
  const auto power = power_of_1024(suffix.empty() ? default_unit : suffix);
  if (!number || !power) {
    throw bad_value(key, "a whole number and one of b, k, m, g, t or p, such as 1536m or 2g");
  }
  return std::floor(std::ldexp(static_cast<double>(*number), 10 * (*power - 2)));
}

std::optional<Quantity> Settings::quantity(const std::string& key) {
  const auto written = text(key);
  if (!written) return std::nullopt;
  std::string_view suffix = *written;
  const auto number = take_digits(suffix);
  const auto* unit = std::ranges::find(resource_units, suffix, &Unit::suffix);
  if (!number || unit == resource_units.end()) {
    throw bad_value(key,
                    "a whole number, alone or with one of k, M, G, T, P, Ki, Mi, Gi, Ti or Pi");
  }
  if (*number > std::numeric_limits<std::int64_t>::max() / unit->times) {
    throw bad_value(key, "less than 8192Pi");
  }
  return Quantity{*number * unit->times / unit->over, unit->over > 1};
}

std::vector<std::string> Settings::keys_under(std::string_view prefix) const {
  std::vector<std::string> keys;
  for (auto at = properties_.lower_bound(prefix);
       at != properties_.end() && at->first.starts_with(prefix); ++at) {
    keys.push_back(at->first);
  }
  return keys;
}

std::vector<std::string> Settings::remarks_on_unread() const {
  // A file may name any number of resources, so of those keys only Spark's two devices count.
  auto known = asked_;
  std::erase_if(known, [](const std::string& key) {
    const auto at = key.find(".resource.");
    if (at == std::string::npos) return false;
    return key.substr(at) != ".resource.gpu.amount" && key.substr(at) != ".resource.fpga.amount";
  });

  std::vector<std::string> remarks;
  std::vector<std::string> strangers;
  for (const auto& [key, value] : properties_) {
    if (asked_.contains(key)) continue;
    if (const auto meant = key_meant(key, known)) {
      remarks.push_back(
          located(fmt::format("{} is ignored; did you mean {}?", quote(key), *meant)));
    } else if (!looks_like_a_key(key)) {
      strangers.push_back(quote(key));
    }
  }
  if (!strangers.empty()) {
    remarks.push_back(located(fmt::format("ignored, since a line should read 'spark.KEY VALUE': {}",
                                          enumerate(strangers, "and"))));
  }
  return remarks;
}

std::string Settings::located(std::string_view message) const {
  return printable(fmt::format("{}: {}", origin_, message));
}

Refusal Settings::refusal(Fault fault, std::vector<std::string> keys,
                          std::string_view message) const {
  return Refusal{fault, std::move(keys), located(message)};
}

Refusal Settings::bad_value(const std::string& key, std::string_view wanted) const {
  return refusal(Fault::bad_value, {key},
                 fmt::format("{} is {}, but must be {}", key, quote(properties_.at(key)), wanted));
}

}  // namespace heddle::spark
