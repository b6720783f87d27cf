#include "runtime/config/hadoop_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/names.hpp"

namespace heddle::config {
namespace {

struct Unit {
  std::string_view name;
  long double factor;
};

constexpr std::array yarn_units{Unit{"p", 1e-12L},  Unit{"n", 1e-9L},   Unit{"u", 1e-6L},
                                Unit{"m", 1e-3L},   Unit{"", 1},        Unit{"k", 1e3},
                                Unit{"M", 1e6},     Unit{"G", 1e9},     Unit{"T", 1e12},
                                Unit{"P", 1e15},    Unit{"Ki", 0x1p10}, Unit{"Mi", 0x1p20},
                                Unit{"Gi", 0x1p30}, Unit{"Ti", 0x1p40}, Unit{"Pi", 0x1p50}};

const Unit& unit_named(std::string_view name) {
  const auto* unit = std::ranges::find(yarn_units, name, &Unit::name);
  if (unit != yarn_units.end()) return *unit;
  throw Error{
      fmt::format("{} is not one of YARN's units; write one such as Mi or Gi", quote(name))};
}

[[noreturn]] void refuse(std::string_view text, std::string_view wanted) {
  std::string_view advice;
  if (has_no_break_space(text)) advice = "; remove the no-break space";
  if (text.find("${") != std::string_view::npos) advice = "; set the name that it refers to";
  throw Error{fmt::format("{} is not {}{}", quote(trim(text)), wanted, advice)};
}

PortionsByKind parse_portions(std::string_view text, const Units& units) {
  PortionsByKind portions;
  for (const std::string_view item : split_list(text)) {
    const auto equals = item.find('=');
    if (equals == std::string_view::npos) refuse(item, "NAME=AMOUNT, as in vcores=4");
    const auto name = trim(item.substr(0, equals));
    const auto value = item.substr(equals + 1);
    const auto unit = units.find(canonical_kind(name));
    if (unit == units.end()) {
      refuse(name, "a declared resource; add it to yarn.resource-types, in resource-types.xml");
    }
    const auto share = parse_share(value);
    portions[unit->first] = share ? *share : parse_quantity(value, unit->second);
  }
  return portions;
}

template <class Whole>
Whole parse_whole(std::string_view text, std::string_view wanted) {
  const auto digits = to_lower(trim(text));
  const auto value = digits.starts_with("0x") ? java_number<Whole>(digits.substr(2), 16)
                                              : java_number<Whole>(digits);
  if (!value) refuse(text, wanted);
  return *value;
}

template <class Real>
Real parse_real(std::string_view text) {
  auto digits = to_lower(trim(text));
  if (digits.ends_with('f') || digits.ends_with('d')) digits.pop_back();
  const auto value = java_number<Real>(digits);
  if (!value || !std::isfinite(*value)) refuse(text, "a number such as 40 or 0.5");
  return *value;
}

}  // namespace

int parse_int(std::string_view text) { return parse_whole<int>(text, "a whole number of 32 bits"); }

std::int64_t parse_long(std::string_view text) {
  return parse_whole<std::int64_t>(text, "a whole number of 64 bits");
}

float parse_single(std::string_view text) { return parse_real<float>(text); }

double parse_double(std::string_view text) { return parse_real<double>(text); }

std::string parse_unit(std::string_view text) { return std::string{unit_named(trim(text)).name}; }

double parse_quantity(std::string_view text, std::string_view unit) {
  const auto whole = trim(text);
  const auto digits = whole.substr(0, whole.find_first_not_of("0123456789."));
  const auto written = trim(whole.substr(digits.size()));
  const auto value = java_number<double>(digits);
  if (!value) refuse(text, "an amount such as 4096 or 4Gi");
  const auto scale = written.empty() ? 1 : unit_named(written).factor / unit_named(unit).factor;
  // People write 2^63-1 for no limit.
  return std::min(std::trunc(static_cast<double>(*value * scale)), limits::amount);
}

std::optional<Portion> parse_share(std::string_view text) {
  const auto whole = to_lower(trim(text));
  if (!whole.ends_with('%') && !whole.ends_with('w')) return std::nullopt;
  const auto value = parse_single(whole.substr(0, whole.size() - 1));
  return whole.ends_with('%') ? Portion{Percent{value}} : Portion{Weight{value}};
}

Capacity capacity_from(PortionsByKind portions) {
  Amounts amounts;
  for (const auto& [kind, portion] : portions) {
    if (!std::holds_alternative<double>(portion)) return portions;
    amounts[kind] = std::get<double>(portion);
  }
  return amounts;
}

Capacity parse_capacity(std::string_view text, const Units& units) {
  const auto whole = trim(text);
  if (whole.starts_with('[') && whole.ends_with(']')) {
    return capacity_from(parse_portions(whole.substr(1, whole.size() - 2), units));
  }
  const auto share = parse_share(whole);
  if (!share) return Percent{parse_single(whole)};
  if (const auto* weight = std::get_if<Weight>(&*share)) return *weight;
  return std::get<Percent>(*share);
}

Maximum parse_maximum(std::string_view text, const Units& units) {
  const auto claim = parse_capacity(text, units);
  if (const auto* percent = std::get_if<Percent>(&claim)) return *percent;
  if (const auto* amounts = std::get_if<Amounts>(&claim)) return *amounts;
  if (const auto* portions = std::get_if<PortionsByKind>(&claim)) {
    const auto& first = portions->begin()->second;
    if (std::holds_alternative<Percent>(first) &&
        std::ranges::all_of(*portions, [&](const auto& entry) { return entry.second == first; })) {
      return std::get<Percent>(first);
    }
  }
  refuse(text, "a maximum that Heddle can keep; write one percentage, or absolute amounts");
}

Amounts parse_allocation(std::string_view text, const Units& units) {
  auto claim = capacity_from(parse_portions(text, units));
  auto* amounts = std::get_if<Amounts>(&claim);
  if (!amounts) refuse(text, "a list of amounts, such as memory-mb=4096,vcores=2");
  for (const auto& [kind, unit] : units) amounts->try_emplace(kind, 0);
  return *amounts;
}

Acl parse_acl(std::string_view text) {
  const auto space = std::min(text.find(' '), text.size());
  const auto users = text.substr(0, space);
  const auto groups = text.substr(space);
  if (trim(users) == "*" || trim(groups) == "*") return {.everyone = true};
  const auto names = [](std::string_view list) {
    const auto items = split_list(list);
    return std::set<std::string>{items.begin(), items.end()};
  };
  return {.users = names(users), .groups = names(groups)};
}

std::vector<QueueMapping> parse_mappings(std::string_view text) {
  std::vector<QueueMapping> mappings;
  for (const auto& rule : split_list(text)) {
    const auto parts = split_list(rule, ':');
    const auto subject = parts.size() == 3 ? to_lower(parts[0]) : "";
    if (subject != "u" && subject != "g") refuse(rule, "u:USER:QUEUE or g:GROUP:QUEUE");
    using enum QueueMapping::Subject;
    mappings.push_back({subject == "u" ? user : group, parts[1], parts[2]});
  }
  return mappings;
}

}  // namespace heddle::config
