#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::spark {

using Properties = std::map<std::string, std::string, std::less<>>;

/// Java's properties format, with values trimmed as Spark does. A repeated key's last value counts.
Properties parse_properties(std::string_view text);

enum class Fault : std::uint8_t {
  conflict,
  old_count,
  missing_amount,
  task_exceeds_executor,
  bad_value,
};

/// Settings that make no plan. The message names each of the keys.
class Refusal : public Error {
 public:
  Refusal(Fault fault, std::vector<std::string> keys, const std::string& message)
      : Error{message}, fault_{fault}, keys_{std::move(keys)} {}

  Fault fault() const { return fault_; }
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  Fault fault_;
  std::vector<std::string> keys_;
};

/// An amount of one of YARN's named resources.
struct Quantity {
  std::int64_t base_units = 0;
  bool in_fractions = false;  ///< It was written in m, u or n, which are easily taken for sizes.
};

/// A file of Spark's settings, read in Spark's grammars. A reader gives nothing for a key that is
/// not set, and throws `Refusal` for a value that is outside its grammar.
class Settings {
 public:
  /// `origin` begins every message.
  Settings(Properties properties, std::string_view origin);

  /// Throws `Error` if the file is unreadable, too large or not text.
  static Settings read(const std::filesystem::path& file);

  std::optional<std::string> text(const std::string& key);
  bool has(const std::string& key) { return text(key).has_value(); }
  bool is_on(const std::string& key);
  /// A whole number from `least` to the largest of Java's `int`.
  std::optional<std::int64_t> count(const std::string& key, std::int64_t least);
  std::optional<double> decimal(const std::string& key);
  /// Rounded down to whole MiB. A double, so that sums can be checked before they overflow.
  std::optional<double> megabytes(const std::string& key, std::string_view default_unit = "m");
  std::optional<Quantity> quantity(const std::string& key);

  std::vector<std::string> keys_under(std::string_view prefix) const;

  /// Remarks on the keys that no reader asked for, and that seem to be mistakes.
  std::vector<std::string> remarks_on_unread() const;

  /// `message` with the origin before it.
  std::string located(std::string_view message) const;
  Refusal refusal(Fault fault, std::vector<std::string> keys, std::string_view message) const;
  /// "KEY is 'VALUE', but must be `wanted`", for a key that is set.
  Refusal bad_value(const std::string& key, std::string_view wanted) const;

 private:
  Properties properties_;
  std::string origin_;
  std::set<std::string> asked_;
};

}  // namespace heddle::spark
