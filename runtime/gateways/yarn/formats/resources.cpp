#include "runtime/gateways/yarn/formats/resources.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/hadoop_values.hpp"

namespace heddle::yarn {
namespace {

// Java's clients hold memory and cores in an int at times.
constexpr double largest_int = std::numeric_limits<std::int32_t>::max();

void put(Amounts& amounts, const std::string& kind, std::int64_t value, const std::string& unit) {
  if (value < 0) throw Error{fmt::format("the amount of {} is negative", quote(kind))};
  if (value == 0) return;
  if (kind.size() > limits::name_bytes)
    throw Error{fmt::format("the cluster has no resource {}", quote(kind))};
  if (amounts.size() == limits::resource_kinds && !amounts.contains(kind)) {
    throw Error{
        fmt::format("a cluster has at most {} kinds of resource, and the request names more",
                    limits::resource_kinds)};
  }
  const auto amount = config::parse_quantity(fmt::format("{}{}", value, unit), "");
  if (amount > 0) amounts[kind] = amount;
}

// Hadoop's clients do not start if their files declare any other than [DOMAIN/]WORD.
bool is_legal_type(std::string_view name) {
  const auto is_made_of = [](std::string_view text, std::string_view signs) {
    return !text.empty() && std::ranges::all_of(text, [&](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
             signs.find(c) != std::string_view::npos;
    });
  };
  const auto slash = name.find('/');
  const auto word = name.substr(slash + 1);
  return (slash == std::string_view::npos || is_made_of(name.substr(0, slash), ".-")) &&
         is_made_of(word, "_.-") && std::isalpha(static_cast<unsigned char>(word.front())) != 0;
}

}  // namespace

Amounts to_amounts(const pb::Resource& resource) {
  Amounts amounts;
  put(amounts, kind::memory, resource.memory_mb(), "");
  put(amounts, kind::cpus, resource.cores(), "");
  for (const auto& entry : resource.entries()) {
    const auto name = canonical_kind(entry.name());
    if (name != kind::memory && name != kind::cpus) put(amounts, name, entry.value(), entry.unit());
  }
  return amounts;
}

pb::Resource to_resource(const Amounts& amounts) {
  const auto as_int = [&](const char* name) {
    return static_cast<std::int32_t>(std::min(amount_of(amounts, name), largest_int));
  };
  pb::Resource resource;
  resource.set_memory_mb(as_int(kind::memory));
  resource.set_cores(as_int(kind::cpus));
  for (const auto& [name, amount] : amounts) {
    if (name == kind::memory || name == kind::cpus || amount < 1) continue;
    auto& entry = *resource.add_entries();
    entry.set_name(yarn_kind(name));
    entry.set_value(static_cast<std::int64_t>(std::min(amount, limits::amount)));
    entry.set_unit("");
    entry.set_type(0);
  }
  return resource;
}

pb::ResourceType resource_type(std::string_view kind) {
  pb::ResourceType type;
  type.set_name(yarn_kind(kind));
  type.set_unit(kind == kind::memory ? "Mi" : "");
  type.set_type(0);
  return type;
}

std::vector<std::string> extra_types(std::span<const NodeStatus> nodes) {
  std::set<std::string> kinds{kind::gpu, kind::fpga};
  for (const auto& node : nodes) {
    for (const auto& [name, amount] : node.total) kinds.insert(name);
  }
  std::vector<std::string> types;
  for (const auto& name : kinds) {
    if (name != kind::memory && name != kind::cpus && is_legal_type(yarn_kind(name)))
      types.push_back(yarn_kind(name));
  }
  return types;
}

}  // namespace heddle::yarn
