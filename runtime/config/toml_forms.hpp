#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "protocol/model/config.hpp"
#include "runtime/config/toml_value.hpp"

// The forms of values in heddle.toml. Each type has a `read`, and a `spell` that undoes it.
namespace heddle::config {

using Names = std::set<std::string, std::less<>>;
using UserWeights = std::map<std::string, float, std::less<>>;

void read(const TomlValue& value, bool& flag);
void read(const TomlValue& value, int& number);
void read(const TomlValue& value, std::int64_t& number);
void read(const TomlValue& value, float& number);
void read(const TomlValue& value, double& amount);
void read(const TomlValue& value, std::string& text);
void read(const TomlValue& value, std::chrono::milliseconds& time);
void read(const TomlValue& value, Names& names);
void read(const TomlValue& value, Capacity& capacity);
void read(const TomlValue& value, Maximum& maximum);
void read(const TomlValue& value, Acl& acl);
// These add to what is already there, which is what the table inherits.
void read(const TomlValue& value, Amounts& amounts);
void read(const TomlValue& value, UserWeights& weights);
void read(const TomlValue& value, std::vector<QueueMapping>& mappings);

std::string spell(const std::string& text);
std::string spell(std::chrono::milliseconds time);
std::string spell(const Names& names);
std::string spell(const std::vector<std::string>& names);
std::string spell(const Capacity& capacity);
std::string spell(const Maximum& maximum);
std::string spell(const Acl& acl);
std::string spell(const Amounts& amounts);
std::string spell(const UserWeights& weights);
std::string spell(const std::vector<QueueMapping>& mappings);

template <class Number>
  requires std::is_arithmetic_v<Number>
std::string spell(Number number) {
  return fmt::to_string(number);
}

bool says(const TomlValue& value, std::string_view word);
Names names_in(const TomlValue& list);
double read_amount(const TomlValue& value, std::string_view kind);
std::string spell_amount(double amount, std::string_view kind);
std::size_t read_choice(const TomlValue& value, std::span<const std::string> words);

/// The words for each enumeration, in the order of its values.
inline std::vector<std::string> words(Rules) { return {"heddle", "yarn"}; }
inline std::vector<std::string> words(QueueState) { return {"running", "stopped"}; }
inline std::vector<std::string> words(ChildOrder) {
  return {"utilization", "priority_utilization"};
}
inline std::vector<std::string> words(ApplicationOrder) {
  return {"fifo", "fair", "fair_size_weighted", "least_used"};
}

template <class Choice>
concept Worded = requires(Choice choice) { words(choice); };

template <Worded Choice>
void read(const TomlValue& value, Choice& choice) {
  choice = static_cast<Choice>(read_choice(value, words(choice)));
}

std::string spell(Worded auto choice) {
  return toml_string(words(choice).at(static_cast<std::size_t>(choice)));
}

template <class Value>
void read(const TomlValue& value, std::optional<Value>& maybe) {
  maybe.reset();
  if (!says(value, "none")) read(value, maybe.emplace());
}

template <class Value>
std::string spell(const std::optional<Value>& maybe) {
  return maybe ? spell(*maybe) : toml_string("none");
}

}  // namespace heddle::config
