#include <algorithm>

#include "protocol/model/text.hpp"
#include "runtime/config/defaults.hpp"
#include "runtime/config/yarn_keys.hpp"
#include "runtime/config/yarn_reader.hpp"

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

}  // namespace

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

}  // namespace heddle::config::yarn
