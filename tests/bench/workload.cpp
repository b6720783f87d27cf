#include "tests/bench/workload.hpp"

#include <fmt/core.h>

#include "protocol/model/amounts.hpp"
#include "runtime/config/load.hpp"

namespace heddle::bench {
namespace {

constexpr std::uint32_t leaves_each = 12;

}  // namespace

std::optional<Workload> Workload::named(std::string_view name) {
  if (name == "i") return Workload{};
  if (name == "ii") return Workload{.prefers_hosts = true};
  if (name != "iii") return std::nullopt;
  return Workload{.nodes = 10'000,
                  .applications = 600,
                  .ticks = 6,
                  .smallest_batch = 100,
                  .largest_batch = 200,
                  .has_gpus = true};
}

Config Workload::config() const {
  if (!as_deployed) return config_from_yarn_settings(yarn_settings()).config;
  std::string toml = "[queues.root]\nmaster_fraction = 1\n";
  for (std::uint32_t top = 0; top < top_queues; ++top)
    toml += fmt::format("[queues.q{}]\ncapacity = '{}w'\n{}\n", top, top % 10 + 1, limit);
  return config_from_toml(toml, "the workload").config;
}

std::map<std::string, std::string> Workload::yarn_settings() const {
  std::map<std::string, std::string> settings;
  const auto key = [&](const std::string& name) -> std::string& {
    return settings["yarn.scheduler.capacity." + name];
  };
  const auto add_queue = [&](const std::string& parent, const std::string& name, auto weight) {
    auto& siblings = key(parent + ".queues");
    siblings += (siblings.empty() ? "" : ",") + name;
    key(fmt::format("{}.{}.capacity", parent, name)) = fmt::format("{}w", weight);
  };

  key("maximum-am-resource-percent") = "1";
  key("minimum-user-limit-percent") = "25";
  key("user-limit-factor") = "-1";
  key("per-node-heartbeat.maximum-offswitch-assignments") = "4";
  for (std::uint32_t top = 0; top < top_queues; ++top) {
    add_queue("root", fmt::format("q{}", top), top % 10 + 1);
    for (std::uint32_t leaf = 0; has_gpus && leaf < leaves_each; ++leaf) {
      add_queue(fmt::format("root.q{}", top), fmt::format("l{}", leaf), leaf % 3 + 1);
    }
  }
  if (prefers_hosts) key("rack-locality-additional-delay") = "40";
  if (has_gpus) {
    key("resource-calculator") = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    key("reservations-continue-look-all-nodes") = "false";
    settings["yarn.resource-types"] = "yarn.io/gpu";
  }
  return settings;
}

wire::NodeSpec Workload::node(std::uint32_t index) const {
  wire::NodeSpec spec{.name = host_of(index),
                      .rack = rack_of(index),
                      .resources = {{kind::memory, 16384}, {kind::cpus, 16}}};
  if (has_gpus && index % 4 == 0) spec.resources[kind::gpu] = 4;
  return spec;
}

Submission Workload::submission(std::uint32_t application) const {
  auto queue = fmt::format("root.q{}", application % top_queues);
  if (has_gpus) queue += fmt::format(".l{}", application / top_queues % leaves_each);
  return {.queue = queue, .user = fmt::format("u{}", application % 7)};
}

Amounts Workload::container(std::uint32_t application) const {
  const auto shape = application % 11;
  if (!has_gpus) return {{kind::memory, 2048}, {kind::cpus, 1}};
  if (shape == 0) return {{kind::memory, 4096}, {kind::cpus, 2}, {kind::gpu, 1}};
  if (shape <= 5) return {{kind::memory, 4096}, {kind::cpus, 2}};
  return {{kind::memory, 2048}, {kind::cpus, 4}};
}

}  // namespace heddle::bench
