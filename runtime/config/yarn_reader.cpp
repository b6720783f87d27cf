#include "runtime/config/yarn_reader.hpp"

#include <algorithm>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/defaults.hpp"
#include "runtime/config/settle.hpp"
#include "runtime/config/yarn_keys.hpp"

namespace heddle::config::yarn {
namespace {

std::chrono::milliseconds parse_milliseconds(std::string_view text) {
  return std::chrono::milliseconds{parse_long(text)};
}

void read_rounds(HadoopSettings& settings, PreemptionConfig& preemption) {
  const auto read = [&](Listed<preemption_keys> key, const auto& parser, auto& value) {
    value = settings.parse(preemption_key(key), parser).value_or(value);
  };
  read("max_wait_before_kill", parse_milliseconds, preemption.grace);
  read("monitoring_interval", parse_milliseconds, preemption.interval);
  read("total_preemption_per_round", parse_single, preemption.share_per_round);
  read("natural_termination_factor", parse_double, preemption.natural_termination);
  read("max_ignored_over_capacity", parse_double, preemption.dead_zone);
  preemption.conservative_drf = settings.flag(preemption_key("conservative-drf"), false);
  preemption.maximum_grace = default_maximum_grace(preemption.grace);
}

bool is_proportional(const std::string& policy) {
  return ("." + to_lower(policy)).ends_with(".proportionalcapacitypreemptionpolicy");
}

// Whether the monitor, if it is on, runs the one policy that preempts.
bool read_policies(HadoopSettings& settings, bool monitored) {
  const auto key = site_key("yarn.resourcemanager.scheduler.monitor.policies");
  const auto text = settings.text(key);
  if (!text || !monitored) return true;
  auto others = split_list(*text);
  if (std::erase_if(others, is_proportional) == 0) {
    settings.warn(key, "does not name ProportionalCapacityPreemptionPolicy, so preemption is off");
    return false;
  }
  if (!others.empty()) {
    settings.warn(key, "only ProportionalCapacityPreemptionPolicy is honoured, not " +
                           printable(enumerate(others, "or")));
  }
  return true;
}

bool spares_any(const QueueConfig& queue) {
  return !queue.preemptible || std::ranges::any_of(queue.children, spares_any);
}

class YarnSource final : public Source {
 public:
  YarnSource(const HadoopSettings& settings, const Config& config)
      : settings_{settings}, config_{config} {}

  std::string key(const Setting& setting) const override {
    const auto whole = printable(spell(setting));
    return setting.spelling.yarn == setting::mixed_capacities.yarn ? whole + "=false" : whole;
  }

  std::string_view home_of_cluster_keys() const override {
    return " in yarn-site.xml, and give that file too";
  }

  std::string overlooked_capacity(std::string_view parent) const override {
    const auto unread = unread_capacity(settings_, config_, parent);
    return unread ? ", and see " + *unread : "";
  }

  std::string place(const Setting& setting) const override {
    return settings_.place(spell(setting));
  }

 private:
  std::string spell(const Setting& setting) const {
    const auto& [spelling, queue, label, item] = setting;
    const auto name = spelling.yarn;
    if (name.starts_with("yarn.")) return std::string{name};
    if (queue.empty()) {
      if (item.empty()) return fmt::format("{}{}", prefix, name);
      auto typed = fmt::format("yarn.resource-types.{}.{}", yarn_kind(item), name);
      if (settings_.find(typed) != nullptr || short_suffix(item).empty()) return typed;
      return fmt::format("yarn.scheduler.{}{}", name, short_suffix(item));
    }
    if (!label.empty()) {
      return fmt::format("{}.{}.{}", queue_key(queue, "accessible-node-labels"), label, name);
    }
    auto own = fmt::format("{}{}.{}", prefix, queue, name);
    if (name == setting::user_weights.yarn) return fmt::format("{}.{}.weight", own, item);
    if (settings_.find(own)) return own;
    auto for_all = fmt::format("{}{}", prefix, name);
    return settings_.find(for_all) ? for_all : own.append(short_suffix(item));
  }

  static std::string_view short_suffix(std::string_view kind) {
    if (kind == kind::memory) return "-mb";
    return kind == kind::cpus ? "-vcores" : "";
  }

  const HadoopSettings& settings_;
  const Config& config_;
};

void refuse_hadoop_1(const HadoopSettings& settings) {
  const std::string old_prefix = "mapred.capacity-scheduler.";
  const auto old_keys = settings.keys_under(old_prefix);
  if (old_keys.empty() || settings.find(queue_key("root", "queues")) != nullptr) return;
  throw Error{
      fmt::format("{}: this is a Hadoop 1 file, for MapReduce's scheduler; give one "
                  "with YARN's {}* keys",
                  settings.place(old_prefix + std::string{old_keys.front()}), prefix)};
}

void read_allocation_bounds(HadoopSettings& settings, const std::string& type,
                            const std::string& unit, Config& config) {
  const auto kind = canonical_kind(type);
  const auto quantity = [&](std::string_view text) { return parse_quantity(text, unit); };
  if (const auto least = settings.parse(type_key(type, "minimum-allocation"), quantity)) {
    config.minimum_allocation[kind] = *least;
  }
  if (const auto most = settings.parse(type_key(type, "maximum-allocation"), quantity)) {
    config.maximum_allocation[kind] = *most;
  }
}

Units read_resources(HadoopSettings& settings, Config& config) {
  const auto read_site = [&](Listed<site_keys> key, double& amount) {
    if (const auto value = settings.parse(site_key(key), parse_int)) amount = *value;
  };
  read_site("yarn.scheduler.minimum-allocation-mb", config.minimum_allocation[kind::memory]);
  read_site("yarn.scheduler.minimum-allocation-vcores", config.minimum_allocation[kind::cpus]);
  read_site("yarn.scheduler.maximum-allocation-mb", config.maximum_allocation[kind::memory]);
  read_site("yarn.scheduler.maximum-allocation-vcores", config.maximum_allocation[kind::cpus]);

  const Units fixed{{kind::memory, "Mi"}, {kind::cpus, ""}, {kind::gpu, ""}, {kind::fpga, ""}};
  Units units;
  const auto declared = settings.text(site_key("yarn.resource-types")).value_or("");
  for (const auto& type : split_list("memory-mb,vcores," + declared)) {
    const auto kind = canonical_kind(type);
    const auto unit_key = type_key(type, "units");
    const auto written = settings.parse(unit_key, parse_unit);
    const auto known = fixed.find(kind);
    const auto unit = known == fixed.end() ? written.value_or("") : known->second;
    if (written && *written != unit) {
      throw Error{fmt::format("{}: the unit of {} cannot be changed; remove this key",
                              settings.place(unit_key), quote(type))};
    }
    if (!units.emplace(kind, unit).second) continue;
    if (kind != kind::memory && kind != kind::cpus) config.resource_kinds.push_back(kind);
    read_allocation_bounds(settings, type, unit, config);
    if (units.size() > limits::resource_kinds) break;  // `settle` says so.
  }
  return units;
}

bool parse_calculator(std::string_view text) {
  const auto name = to_lower(trim(text));
  if (name.ends_with("dominantresourcecalculator")) return true;
  if (name.ends_with("defaultresourcecalculator")) return false;
  throw Error{
      fmt::format("{} is not a calculator that Heddle has; name DefaultResourceCalculator "
                  "or DominantResourceCalculator",
                  quote(trim(text)))};
}

void read_scheduler(HadoopSettings& settings, Config& config) {
  const auto flag = [&](Listed<scheduler_keys> key, bool& value) {
    value = settings.flag(scheduler_key(key), value);
  };
  const auto number = [&](Listed<scheduler_keys> key, auto& value) {
    value = settings.parse(scheduler_key(key), parse_int).value_or(value);
  };
  config.dominant =
      settings.parse(scheduler_key("resource-calculator"), parse_calculator).value_or(false);
  config.mixed_capacities = !settings.flag(scheduler_key("legacy-queue-mode.enabled"), true);

  number("node-locality-delay", config.locality.node_delay);
  number("rack-locality-additional-delay", config.locality.rack_additional_delay);
  flag("rack-locality-full-reset", config.locality.rack_full_reset);
  flag("reservations-continue-look-all-nodes", config.reservations_keep_looking);

  auto& heartbeat = config.heartbeat;
  flag("per-node-heartbeat.multiple-assignments-enabled", heartbeat.multiple_assignments);
  number("per-node-heartbeat.maximum-container-assignments", heartbeat.maximum_assignments);
  number("per-node-heartbeat.maximum-offswitch-assignments", heartbeat.maximum_off_switch);
  // YARN looks at these limits after an assignment, so the lowest allow one.
  heartbeat.maximum_off_switch = std::max(heartbeat.maximum_off_switch, 1);
  if (heartbeat.maximum_assignments != -1) {
    heartbeat.maximum_assignments = std::max(heartbeat.maximum_assignments, 1);
  }

  number("maximum-applications", config.maximum_applications);
  number("global-queue-max-application", config.maximum_applications_per_queue);
  if (auto mappings = settings.parse(scheduler_key("queue-mappings"), parse_mappings)) {
    config.mappings = std::move(*mappings);
  }
  flag("queue-mappings-override.enable", config.mappings_override);
}

void read_site(HadoopSettings& settings, Config& config) {
  config.acls_enabled = settings.flag(site_key("yarn.acl.enable"), false);
  config.labels_enabled = settings.flag(site_key("yarn.node-labels.enabled"), false);
  config.maximum_priority =
      settings.parse(site_key("yarn.cluster.max-application-priority"), parse_int).value_or(0);
  const auto shared = split_list(settings.text(site_key("heddle.shared-labels")).value_or(""));
  config.shared_labels = {shared.begin(), shared.end()};

  const auto class_key = site_key("yarn.resourcemanager.scheduler.class");
  const auto scheduler = settings.text(class_key);
  if (scheduler && !trim(*scheduler).ends_with("CapacityScheduler")) {
    settings.warn(class_key, fmt::format("{} is not honoured; Heddle decides as the "
                                         "CapacityScheduler does, from that scheduler's keys",
                                         quote(trim(*scheduler))));
  }
}

/// Comes after the queues, which it looks at.
void read_preemption(HadoopSettings& settings, Config& config) {
  auto& preemption = config.preemption;
  read_rounds(settings, preemption);

  const auto monitor_key = site_key("yarn.resourcemanager.scheduler.monitor.enable");
  const bool tuned = preemption != PreemptionConfig{} || spares_any(config.root);
  // Silence may mean that yarn-site.xml was forgotten; false is a choice.
  if (tuned && !settings.text(monitor_key)) {
    settings.warn(monitor_key, "is not set, so preemption is off and its keys have no effect");
  }
  const bool monitored = settings.flag(monitor_key, false);
  preemption.enabled = read_policies(settings, monitored) && monitored;

  const auto observe_key = preemption_key("observe_only");
  if (settings.flag(observe_key, false) && preemption.enabled) {
    settings.warn(observe_key,
                  "is true, so preemption is off; Heddle does not log what it would preempt");
    preemption.enabled = false;
  }
}

}  // namespace

LoadedConfig read(HadoopSettings& settings, Leftovers leftovers) {
  refuse_hadoop_1(settings);
  auto config = default_cluster(Rules::yarn);
  const auto units = read_resources(settings, config);
  read_scheduler(settings, config);
  read_site(settings, config);
  read_queues(settings, units, leftovers, config);
  read_preemption(settings, config);

  YarnSource source{settings, config};
  settle(config, source);
  for (const auto& warning : source.warnings()) settings.warn(warning);
  warn_of_unread_keys(settings, config);
  return {std::move(config), settings.warnings()};
}

}  // namespace heddle::config::yarn
