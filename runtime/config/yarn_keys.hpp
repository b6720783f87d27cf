#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

// Every key of YARN's that Heddle knows. docs/from-yarn.md names each, and a test holds it to that.
namespace heddle::config::yarn {

inline constexpr std::string_view prefix = "yarn.scheduler.capacity.";
inline constexpr std::string_view preemption_prefix =
    "yarn.resourcemanager.monitor.capacity.preemption.";

/// Whole keys.
inline constexpr auto site_keys = std::to_array<std::string_view>({
    "heddle.shared-labels",
    "yarn.acl.enable",
    "yarn.cluster.max-application-priority",
    "yarn.node-labels.enabled",
    "yarn.resource-types",
    "yarn.resourcemanager.scheduler.class",
    "yarn.resourcemanager.scheduler.monitor.enable",
    "yarn.resourcemanager.scheduler.monitor.policies",
    "yarn.scheduler.maximum-allocation-mb",
    "yarn.scheduler.maximum-allocation-vcores",
    "yarn.scheduler.minimum-allocation-mb",
    "yarn.scheduler.minimum-allocation-vcores",
});

/// After `yarn.resource-types.TYPE.`.
inline constexpr auto type_keys =
    std::to_array<std::string_view>({"maximum-allocation", "minimum-allocation", "units"});

/// After the prefix for preemption.
inline constexpr auto preemption_keys = std::to_array<std::string_view>({
    "conservative-drf",
    "max_ignored_over_capacity",
    "max_wait_before_kill",
    "monitoring_interval",
    "natural_termination_factor",
    "observe_only",
    "total_preemption_per_round",
});

/// After the prefix.
inline constexpr auto scheduler_keys = std::to_array<std::string_view>({
    "global-queue-max-application",
    "legacy-queue-mode.enabled",
    "maximum-am-resource-percent",
    "maximum-applications",
    "minimum-user-limit-percent",
    "node-locality-delay",
    "per-node-heartbeat.maximum-container-assignments",
    "per-node-heartbeat.maximum-offswitch-assignments",
    "per-node-heartbeat.multiple-assignments-enabled",
    "queue-mappings",
    "queue-mappings-override.enable",
    "rack-locality-additional-delay",
    "rack-locality-full-reset",
    "reservations-continue-look-all-nodes",
    "resource-calculator",
    "user-limit-factor",
});

/// After the prefix and a queue's path.
inline constexpr auto queue_keys = std::to_array<std::string_view>({
    "accessible-node-labels",
    "acl_administer_queue",
    "acl_submit_applications",
    "capacity",
    "default-application-priority",
    "default-node-label-expression",
    "disable_preemption",
    "maximum-allocation",
    "maximum-allocation-mb",
    "maximum-allocation-vcores",
    "maximum-am-resource-percent",
    "maximum-applications",
    "maximum-capacity",
    "minimum-user-limit-percent",
    "ordering-policy",
    "ordering-policy.fair.enable-size-based-weight",
    "priority",
    "queues",
    "state",
    "user-limit-factor",
    "user-settings",
});

/// After a queue's `accessible-node-labels.LABEL.`.
inline constexpr auto label_keys = std::to_array<std::string_view>(
    {"capacity", "maximum-am-resource-percent", "maximum-capacity"});

/// Queue keys of early releases, which distributions still ship and YARN no longer reads.
inline constexpr auto renamed_keys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"acl_administer_jobs", "acl_administer_queue"},
    {"acl_submit_jobs", "acl_submit_applications"},
});

/// A key that is real and not honoured. It matches wherever it stands between dots.
struct Unhonoured {
  std::string_view key;
  std::string_view feature;
};

inline constexpr auto unhonoured = std::to_array<Unhonoured>({
    {"acl_application_max_priority", "ACLs on priorities"},
    {"allow-zero-capacity-sum", "children whose capacities sum to 0"},
    {"application.fail-fast", "YARN's recovery settings"},
    {"auto-create-child-queue", "automatic queue creation"},
    {"auto-queue-creation-v2", "automatic queue creation"},
    {"leaf-queue-template", "automatic queue creation"},
    {"default-application-lifetime", "application lifetimes"},
    {"maximum-application-lifetime", "application lifetimes"},
    {"intra-queue-preemption", "YARN's other kinds of preemption"},
    {"lazy-preemption-enabled", "YARN's other kinds of preemption"},
    {"monitor.capacity.preemption", "YARN's other kinds of preemption"},
    {"underutilized-preemption", "YARN's other kinds of preemption"},
    {"mapping-rule-format", "JSON mapping rules"},
    {"mapping-rule-json", "JSON mapping rules"},
    {"mapping-rule-json-file", "JSON mapping rules"},
    {"max-parallel-apps", "limits on parallel applications"},
    {"multi-node-placement-enabled", "asynchronous or multi-node scheduling"},
    {"multi-node-sorting", "asynchronous or multi-node scheduling"},
    {"schedule-asynchronously", "asynchronous or multi-node scheduling"},
    {"workflow-priority-mappings", "workflow priorities"},
    {"workflow-priority-mappings-override", "workflow priorities"},
    {"yarn.admin.acl", "a list of administrators"},
    {"yarn.nodemanager", "a NodeManager's settings (an agent takes options)"},
    {"yarn.scheduler.fair", "the FairScheduler's settings"},
});

/// A key that the compiler has found in `Table`, so that the reader reads none that is unlisted.
template <const auto& Table>
struct Listed {
  consteval Listed(const char* key) : name{key} {
    if (std::ranges::find(Table, name) == Table.end()) throw std::logic_error{"not listed"};
  }
  std::string_view name;
};

inline std::string site_key(Listed<site_keys> key) { return std::string{key.name}; }

inline std::string type_key(std::string_view type, Listed<type_keys> key) {
  return std::string{"yarn.resource-types."}.append(type).append(".").append(key.name);
}

inline std::string preemption_key(Listed<preemption_keys> key) {
  return std::string{preemption_prefix}.append(key.name);
}

inline std::string scheduler_key(Listed<scheduler_keys> key) {
  return std::string{prefix}.append(key.name);
}

inline std::string queue_key(std::string_view path, Listed<queue_keys> key) {
  return std::string{prefix}.append(path).append(".").append(key.name);
}

/// The keys of the empty label are the queue's own.
inline std::string label_key(std::string_view path, std::string_view label,
                             Listed<label_keys> key) {
  auto scope = label.empty() ? std::string{prefix}.append(path)
                             : queue_key(path, "accessible-node-labels").append(".").append(label);
  return scope.append(".").append(key.name);
}

}  // namespace heddle::config::yarn
