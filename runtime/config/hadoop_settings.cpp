#include "runtime/config/hadoop_settings.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/names.hpp"

namespace heddle::config {
namespace {

// The name in the first `${name}` that holds no other reference, or nothing.
std::string_view first_reference(std::string_view text) {
  for (auto open = text.find("${"); open != std::string_view::npos;
       open = text.find("${", open + 1)) {
    const auto start = open + 2;
    const auto end = text.find_first_of("}$ ", start);
    if (end == std::string_view::npos) break;
    if (text[end] == '}' && end > start) return text.substr(start, end - start);
  }
  return {};
}

// NAME, NAME-fallback if it is unset, or NAME:-fallback if it is unset or empty.
std::optional<std::string> environment_variable(std::string_view reference) {
  const auto dash = reference.find('-');
  std::string name{reference.substr(0, dash)};
  const bool has_fallback = dash != std::string_view::npos;
  const bool needs_content = has_fallback && name.ends_with(':');
  if (needs_content) name.pop_back();
  const char* value = std::getenv(name.c_str());
  if (value && (*value != '\0' || !needs_content)) return value;
  if (has_fallback) return std::string{reference.substr(dash + 1)};
  return std::nullopt;
}

}  // namespace

void HadoopSettings::set(const std::string& key, Property property) {
  const auto [entry, first] = properties_.try_emplace(key, property);
  auto& held = entry->second;
  if (first) return;
  const bool was_final = held.final;
  if (property.value && !was_final) std::swap(held, property);
  held.final = was_final || held.final || property.final;
  if (held.value && property.value && trim(*held.value) != trim(*property.value)) {
    warn(key,
         fmt::format("is set more than once; the {} value, {}, holds over {}",
                     was_final ? "final" : "last", quote(*held.value), quote(*property.value)));
  }
}

std::optional<std::string> HadoopSettings::text(std::string_view key) {
  const auto found = properties_.find(key);
  if (found == properties_.end()) return std::nullopt;
  auto& property = found->second;
  const bool again = std::exchange(property.read, true);
  if (!property.value) return std::nullopt;
  auto value = at_place([&] { return place(key); }, [&] { return substitute(*property.value); });
  if (std::cmp_greater_equal(std::ranges::count(value, ','), limits::config_entries)) {
    throw Error{fmt::format("{}: the list is past the limit of {} items", place(key),
                            limits::config_entries)};
  }
  if (!again && has_no_break_space(value)) {
    warn(key, "holds a no-break space, which counts as a letter, as in YARN; type a plain one");
  }
  return value;
}

std::string HadoopSettings::substitute(std::string value) {
  for (std::size_t round = 0; round < limits::substitutions; ++round) {
    const auto name = first_reference(value);
    const auto replacement = name.empty() ? std::nullopt : variable(name);
    if (!replacement) return value;  // Hadoop leaves a name that is not set as it stands.
    substituted_bytes_ += replacement->size();
    if (substituted_bytes_ > limits::config_file_bytes) {
      throw Error{fmt::format("${{name}} references expand past the limit of {} MiB",
                              limits::config_file_bytes / limits::mib)};
    }
    value.replace(static_cast<std::size_t>(name.data() - value.data()) - 2, name.size() + 3,
                  *replacement);
  }
  throw Error{
      fmt::format("needs {} substitutions or more; look for a ${{name}} that leads to itself",
                  limits::substitutions)};
}

std::optional<std::string> HadoopSettings::variable(std::string_view name) {
  constexpr std::string_view environment = "env.";
  if (name.starts_with(environment)) {
    if (auto value = environment_variable(name.substr(environment.size()))) return value;
  }
  const auto found = properties_.find(name);
  if (found == properties_.end()) return std::nullopt;
  found->second.read = true;
  return found->second.value;
}

bool HadoopSettings::flag(std::string_view key, bool otherwise) {
  const auto word = to_lower(trim(text(key).value_or("")));
  if (word == "true" || word == "false") return word == "true";
  if (!word.empty()) {
    warn(key,
         fmt::format("{} is neither true nor false, so it counts as {}", quote(word), otherwise));
  }
  return otherwise;
}

const HadoopSettings::Property* HadoopSettings::find(std::string_view key) const {
  const auto found = properties_.find(key);
  return found == properties_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> HadoopSettings::keys_under(std::string_view prefix) const {
  std::vector<std::string_view> rests;
  for (auto at = properties_.lower_bound(prefix);
       at != properties_.end() && at->first.starts_with(prefix); ++at) {
    rests.push_back(std::string_view{at->first}.substr(prefix.size()));
  }
  return rests;
}

std::string HadoopSettings::place(std::string_view key) const {
  // A key that is missing belongs in the file of the keys that it would stand among.
  auto neighbour = properties_.lower_bound(key);
  if (neighbour != properties_.begin()) {
    const auto shared = [&](std::string_view other) {
      return std::ranges::mismatch(key, other).in1 - key.begin();
    };
    const auto before = std::prev(neighbour);
    if (neighbour == properties_.end() ||
        (neighbour->first != key && shared(before->first) > shared(neighbour->first))) {
      neighbour = before;
    }
  }
  if (neighbour == properties_.end() || neighbour->second.file.empty()) return printable(key);
  return printable(fmt::format("{}: {}", neighbour->second.file, key));
}

void HadoopSettings::warn(std::string_view key, std::string_view why) {
  warn(fmt::format("{}: {}", place(key), why));
}

}  // namespace heddle::config
