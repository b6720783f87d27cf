#include "runtime/config/spark/resource_keys.hpp"

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"

namespace heddle::spark {
namespace {

constexpr std::string_view amount_suffix = ".amount";
constexpr std::string_view count_suffix = ".count";

/// A key that must not be set, and the one to use.
struct Conflict {
  std::string yarn_key;
  std::string spark_key;
};

// Generated, since in Spark's own table a typing error once disabled the row for GPUs.
std::vector<Conflict> conflict_table(Settings& settings) {
  std::vector<Conflict> table;
  for (const auto& role : roles) {
    const auto add = [&](std::string_view yarn_name, std::string spark_key) {
      table.push_back({amount_key(role.yarn_resources(), yarn_name), std::move(spark_key)});
    };
    for (const auto* name : {"memory", "mb", "memory-mb"}) add(name, role.key("memory"));
    for (const auto* name : {"cores", "vcores", "cpu-vcores"}) add(name, role.key("cores"));
    if (!role.is_spark_process) continue;
    for (const auto& device : devices) {
      add(device.yarn_name(settings), amount_key(role.spark_resources(), device.name));
    }
  }
  return table;
}

void refuse_conflicts(Settings& settings) {
  std::vector<std::string> keys;
  std::vector<std::string> clauses;
  for (const auto& [yarn_key, spark_key] : conflict_table(settings)) {
    if (!settings.has(yarn_key)) continue;
    keys.insert(keys.end(), {yarn_key, spark_key});
    clauses.push_back(fmt::format("remove {}, which conflicts with {}", yarn_key, spark_key));
  }
  if (keys.empty()) return;
  throw settings.refusal(
      Fault::conflict, std::move(keys),
      fmt::format("Spark takes memory, cores, GPUs and FPGAs only from its own keys: {}",
                  fmt::join(clauses, "; ")));
}

void refuse_counts(const Settings& settings, const std::string& prefix) {
  for (const auto& key : settings.keys_under(prefix)) {
    if (!key.ends_with(count_suffix)) continue;
    const auto renamed = amount_key(key.substr(0, key.size() - count_suffix.size()), "");
    throw settings.refusal(Fault::old_count, {key, renamed},
                           fmt::format("{} is the old name of {}; rename it", key, renamed));
  }
}

void require_yarn_amounts(const Settings& settings, const std::string& prefix) {
  for (const auto& key : settings.keys_under(prefix)) {
    if (key.ends_with(amount_suffix) && key.size() > prefix.size() + amount_suffix.size()) continue;
    throw settings.refusal(Fault::missing_amount, {key},
                           fmt::format("{} is not an amount; write {}NAME.amount", key, prefix));
  }
}

// Unlike one of YARN's, a name of Spark's ends at its first dot.
void require_spark_amounts(Settings& settings, const std::string& prefix) {
  for (const auto& key : settings.keys_under(prefix)) {
    const auto name = key.substr(prefix.size(), key.find('.', prefix.size()) - prefix.size());
    const auto amount = amount_key(prefix, name);
    const auto refuse = [&](std::string_view problem) {
      return settings.refusal(Fault::missing_amount, {key, amount},
                              fmt::format("{} {} {}", key, problem, amount));
    };
    if (key == prefix + name) throw refuse("has no suffix; write");
    if (settings.has(amount)) continue;
    throw refuse(key.ends_with(amount_suffix)
                     ? "needs a name with no dot, such as gpu; as it is, Spark looks for"
                     : "describes a resource that has no amount; set");
  }
}

}  // namespace

std::string Role::key(std::string_view suffix) const { return fmt::format("{}{}", prefix, suffix); }
std::string Role::spark_resources() const { return key("resource."); }
std::string Role::yarn_resources() const { return fmt::format("spark.yarn.{}.resource.", name); }

std::string Device::yarn_name(Settings& settings) const {
  const std::string key{rename_key};
  auto chosen = settings.text(key).value_or(yarn_kind(name));
  if (chosen.empty()) throw settings.bad_value(key, "the name of a resource");
  return chosen;
}

std::string amount_key(std::string_view prefix, std::string_view name) {
  return fmt::format("{}{}{}", prefix, name, amount_suffix);
}

std::vector<std::string> names_under(const Settings& settings, std::string_view prefix) {
  std::vector<std::string> names;
  for (const auto& key : settings.keys_under(prefix)) {
    const auto rest = std::string_view{key}.substr(prefix.size());
    if (rest.ends_with(amount_suffix)) {
      names.emplace_back(rest.substr(0, rest.size() - amount_suffix.size()));
    }
  }
  return names;
}

void check_resource_keys(Settings& settings) {
  const std::array spark_prefixes{executor.spark_resources(), driver.spark_resources(),
                                  std::string{task_resources}};
  for (const auto& prefix : spark_prefixes) refuse_counts(settings, prefix);
  for (const auto& role : roles) refuse_counts(settings, role.yarn_resources());
  refuse_conflicts(settings);
  for (const auto& prefix : spark_prefixes) require_spark_amounts(settings, prefix);
  for (const auto& role : roles) require_yarn_amounts(settings, role.yarn_resources());
}

}  // namespace heddle::spark
