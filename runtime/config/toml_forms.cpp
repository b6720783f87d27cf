#include "runtime/config/toml_forms.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/hadoop_values.hpp"

namespace heddle::config {

using std::chrono::milliseconds;

namespace {

std::string inline_table(const std::vector<std::string>& pairs) {
  return pairs.empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(pairs, ", "));
}

std::string spell_list(const auto& names) {
  std::vector<std::string> items;
  std::ranges::transform(names, std::back_inserter(items), toml_string);
  const auto one_line = fmt::format("[{}]", fmt::join(items, ", "));
  return one_line.size() <= 80 ? one_line : fmt::format("[\n  {},\n]", fmt::join(items, ",\n  "));
}

std::string spell_form(Percent percent) { return fmt::format("\"{}%\"", percent.value); }
std::string spell_form(Weight weight) { return fmt::format("\"{}w\"", weight.value); }

std::string spell_form(const PortionsByKind& portions) {
  std::vector<std::string> pairs;
  for (const auto& [kind, portion] : portions) {
    const Overloaded spelling{[&](double amount) { return spell_amount(amount, kind); },
                              [](auto share) { return spell_form(share); }};
    pairs.push_back(toml_key(kind == kind::memory ? "memory" : kind) + " = " +
                    std::visit(spelling, portion));
  }
  return inline_table(pairs);
}

std::string spell_form(const Amounts& amounts) {
  return spell_form(PortionsByKind{amounts.begin(), amounts.end()});
}

Capacity read_by_kind(const TomlValue& table) {
  PortionsByKind portions;
  for (const auto& [name, value] : table.entries()) {
    const auto kind = canonical_kind(name);
    const auto share = value.is_string() ? value.parse_string(parse_share) : std::nullopt;
    if (!portions.emplace(kind, share ? *share : read_amount(value, kind)).second) {
      value.refuse("names a kind that the table already has; keep one");
    }
  }
  return capacity_from(std::move(portions));
}

}  // namespace

void read(const TomlValue& value, bool& flag) { flag = value.boolean(); }

void read(const TomlValue& value, std::int64_t& number) { number = value.integer(); }

void read(const TomlValue& value, int& number) {
  if (!std::in_range<int>(value.integer())) value.refuse("does not fit in 32 bits");
  number = static_cast<int>(value.integer());
}

void read(const TomlValue& value, float& number) {
  if (std::abs(value.number()) > std::numeric_limits<float>::max()) value.refuse("is too large");
  number = static_cast<float>(value.number());
}

void read(const TomlValue& value, double& amount) {
  amount = value.is_string() ? value.parse_string(parse_number) : value.number();
  if (amount < 0 || amount > limits::amount) {
    value.refuse(fmt::format("must be an amount from 0 to {}", limits::amount));
  }
}

void read(const TomlValue& value, std::string& text) { text = trim(value.string()); }
std::string spell(const std::string& text) { return toml_string(text); }

void read(const TomlValue& value, milliseconds& time) {
  if (!value.is_string()) value.refuse(R"(must be a time with its unit, such as "5s")");
  time = value.parse_string(parse_duration);
}
std::string spell(milliseconds time) { return toml_string(format_duration(time)); }

std::size_t read_choice(const TomlValue& value, std::span<const std::string> words) {
  auto word = to_lower(trim(value.string()));
  std::ranges::replace(word, '-', '_');
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) {
    value.refuse(fmt::format("{} is not {}", quote(value.string()), enumerate(words, "or")));
  }
  return static_cast<std::size_t>(found - words.begin());
}

bool says(const TomlValue& value, std::string_view word) {
  return value.is_string() && to_lower(trim(value.string())) == word;
}

Names names_in(const TomlValue& list) {
  Names names;
  for (const auto& item : list.items()) names.emplace(trim(item.string()));
  if (names.contains("")) list.refuse("holds an empty name; remove it");
  return names;
}

void read(const TomlValue& value, Names& names) { names = names_in(value); }
std::string spell(const Names& names) { return spell_list(names); }
std::string spell(const std::vector<std::string>& names) { return spell_list(names); }

void read(const TomlValue& value, UserWeights& weights) {
  for (const auto& [user, weight] : value.entries()) read(weight, weights[user]);
}
std::string spell(const UserWeights& weights) {
  std::vector<std::string> pairs;
  for (const auto& [user, weight] : weights)
    pairs.push_back(toml_key(user) + " = " + spell(weight));
  return inline_table(pairs);
}

double read_amount(const TomlValue& value, std::string_view kind) {
  if (kind == kind::memory && value.is_string()) {
    return static_cast<double>(value.parse_string(parse_megabytes));
  }
  double amount = 0;
  read(value, amount);
  return kind == kind::memory ? std::ceil(amount) : amount;
}
std::string spell_amount(double amount, std::string_view kind) {
  if (kind != kind::memory || amount == 0) return spell(amount);
  std::string_view units = "MGT";
  for (; units.size() > 1 && std::fmod(amount, 1024) == 0; units.remove_prefix(1)) amount /= 1024;
  return fmt::format("\"{}{}\"", amount, units.front());
}

void read(const TomlValue& value, Amounts& amounts) {
  const auto written = read_by_kind(value);
  const auto* given = std::get_if<Amounts>(&written);
  if (!given) value.refuse(R"(must hold amounts only, as in { memory = "16G", cpus = 4 })");
  for (const auto& [kind, amount] : *given) amounts[kind] = amount;
}
std::string spell(const Amounts& amounts) { return spell_form(amounts); }

void read(const TomlValue& value, Capacity& capacity) {
  if (value.is_table()) {
    capacity = read_by_kind(value);
  } else if (!value.is_string()) {
    read(value, capacity.emplace<Percent>().value);
  } else if (value.string().find('=') != std::string::npos) {
    value.refuse(R"(amounts go in a table, as in { memory = "16G", cpus = 4 })");
  } else {
    capacity = value.parse_string([](std::string_view text) { return parse_capacity(text, {}); });
  }
}
std::string spell(const Capacity& capacity) {
  return std::visit([](const auto& form) { return spell_form(form); }, capacity);
}

void read(const TomlValue& value, Maximum& maximum) {
  Capacity written;
  read(value, written);
  std::visit(Overloaded{[&](Percent percent) { maximum = percent; },
                        [&](const Amounts& amounts) { maximum = amounts; },
                        [&](const auto&) { value.refuse("must be a percentage, or amounts"); }},
             written);
}
std::string spell(const Maximum& maximum) {
  return std::visit([](const auto& form) { return spell_form(form); }, maximum);
}

void read(const TomlValue& value, Acl& acl) {
  acl = {.everyone = says(value, "*")};
  if (acl.everyone) return;
  if (!value.is_table()) value.refuse(R"(must be "*", or { users = [...], groups = [...] })");
  value.refuse_keys_other_than(std::array<std::string, 2>{"users", "groups"});
  if (const auto users = value.find("users")) acl.users.merge(names_in(*users));
  if (const auto groups = value.find("groups")) acl.groups.merge(names_in(*groups));
  if (acl.users.contains("*") || acl.groups.contains("*")) acl = {.everyone = true};
}
std::string spell(const Acl& acl) {
  if (acl.everyone) return toml_string("*");
  std::vector<std::string> pairs;
  if (!acl.users.empty()) pairs.push_back("users = " + spell_list(acl.users));
  if (!acl.groups.empty()) pairs.push_back("groups = " + spell_list(acl.groups));
  return inline_table(pairs);
}

void read(const TomlValue& value, std::vector<QueueMapping>& mappings) {
  for (const auto& rule : value.items()) {
    rule.refuse_keys_other_than(std::array<std::string, 3>{"user", "group", "queue"});
    const auto user = rule.find("user");
    const auto group = rule.find("group");
    const auto queue = rule.find("queue");
    if (!queue || user.has_value() == group.has_value()) {
      rule.refuse("each rule needs a queue, and either a user or a group");
    }
    auto& mapping = mappings.emplace_back();
    if (group) mapping.subject = QueueMapping::Subject::group;
    read(user ? *user : *group, mapping.name);
    read(*queue, mapping.target);
  }
}
std::string spell(const std::vector<QueueMapping>& mappings) {
  std::string text = "[\n";
  for (const auto& [subject, name, target] : mappings) {
    text += fmt::format("  {{ {} = {}, queue = {} }},\n",
                        subject == QueueMapping::Subject::user ? "user" : "group", spell(name),
                        spell(target));
  }
  return text + "]";
}

}  // namespace heddle::config
