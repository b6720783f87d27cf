#include <catch2/catch.hpp>

#include "tests/runtime/config/loading.hpp"

namespace heddle::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Settings = std::map<std::string, std::string>;

constexpr auto monitor = "yarn.resourcemanager.scheduler.monitor.enable";
constexpr auto policies = "yarn.resourcemanager.scheduler.monitor.policies";
constexpr auto proportional =
    "org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity."
    "ProportionalCapacityPreemptionPolicy";

LoadedConfig from_toml(std::string_view text) {
  auto loaded = config_from_toml(text, "heddle.toml");
  CHECK(survives_toml(loaded.config));
  return loaded;
}

// A queue's keys begin with its path, and those of the rounds with no prefix at all.
std::string whole_key(const std::string& key) {
  if (key.starts_with("yarn.")) return key;
  if (key.starts_with("root.")) return "yarn.scheduler.capacity." + key;
  return "yarn.resourcemanager.monitor.capacity.preemption." + key;
}

// The leaves are a.x, a.y and b.
LoadedConfig from_yarn(Settings changes) {
  changes.merge(Settings{{"root.queues", "a,b"},
                         {"root.a.capacity", "50"},
                         {"root.b.capacity", "50"},
                         {"root.a.queues", "x,y"},
                         {"root.a.x.capacity", "50"},
                         {"root.a.y.capacity", "50"}});
  Settings whole;
  for (const auto& [key, value] : changes) whole[whole_key(key)] = value;
  auto loaded = config_from_yarn_settings(whole);
  CHECK(survives_toml(loaded.config));
  return loaded;
}

TEST_CASE("long work is spared only where heddle.toml does not say whether preemption is on") {
  CHECK(from_toml("preemption.grace = '1m'").config.preemption.spares_long_work);
  for (const auto* text : {"preemption.enabled = true", "preemption.enabled = false",
                           "rules = 'yarn'\npreemption.enabled = true"})
    CHECK_FALSE(from_toml(text).config.preemption.spares_long_work);
  CHECK_FALSE(from_yarn({{monitor, "true"}}).config.preemption.spares_long_work);
}

TEST_CASE("preemption is on by default under Heddle's rules, and off under YARN's") {
  const auto config = load_config({}).config;
  CHECK(config.preemption ==
        PreemptionConfig{
            .enabled = true, .spares_long_work = true, .grace = 15s, .maximum_grace = 10min});
  CHECK(queue(config, "default").preemptible);
  CHECK_FALSE(queue(config, "default").priority_preemption);

  CHECK_FALSE(from_toml("preemption.enabled = false").config.preemption.enabled);
  CHECK_FALSE(from_toml("rules = 'yarn'").config.preemption.enabled);
  CHECK(from_toml("rules = 'yarn'\npreemption.enabled = true").config.preemption.enabled);
  CHECK(from_yarn({}).config.preemption ==
        PreemptionConfig{false, false, 15s, 10min, 3s, 0.1F, 0.2, 0.1});
}

TEST_CASE("the maximum grace follows a longer grace, unless it is written") {
  const auto longer = from_toml("preemption.grace = '1h'").config;
  CHECK(longer.preemption.maximum_grace == 1h);
  CHECK_THAT(to_toml(longer), !Contains("maximum_grace"));
  CHECK(from_yarn({{"max_wait_before_kill", "3600000"}}).config.preemption.maximum_grace == 1h);

  CHECK(from_toml("preemption.grace = '0s'").config.preemption ==
        PreemptionConfig{true, true, 0s, 10min});
  CHECK(from_toml("preemption = { grace = '0s', maximum_grace = '0s' }").config.preemption ==
        PreemptionConfig{true, true, 0s, 0s});
  CHECK(from_toml("preemption = { grace = '1h', maximum_grace = '2h' }").config.preemption ==
        PreemptionConfig{true, true, 1h, 2h});
}

TEST_CASE("a queue inherits its part in preemption, and may overrule its parent") {
  const auto loaded = from_toml(R"(
    [queues]
    a = { preemptible = false, priority_preemption = true }
    "a.x" = {}
    "a.y" = { preemptible = true, priority_preemption = false }
    b = {})");
  const auto yarn = from_yarn({{monitor, "true"},
                               {"root.a.disable_preemption", "true"},
                               {"root.a.y.disable_preemption", "false"}});
  CHECK(warnings(loaded) + warnings(yarn) == "");
  for (const std::string leaf : {"a.x", "a.y", "b"}) {
    CAPTURE(leaf);
    CHECK(queue(loaded.config, leaf).priority_preemption == (leaf == "a.x"));
    CHECK(queue(loaded.config, leaf).preemptible == (leaf != "a.x"));
    CHECK(queue(yarn.config, leaf).preemptible == (leaf != "a.x"));
  }
  CHECK_FALSE(queue(from_yarn({{"root.disable_preemption", "true"}}).config, "a.x").preemptible);
}

TEST_CASE("a key for preemption that can do nothing draws one warning") {
  const std::string by_priority = "\nqueues.root.priority_preemption = true";
  const auto [text, message] = GENERATE_COPY(table<std::string, std::string>({
      {"preemption.interval = '1s'", "preemption.interval: has no effect"},
      {"preemption.share_per_round = 1", "preemption.share_per_round: has no effect"},
      {"preemption.natural_termination = 1", "preemption.natural_termination: has no effect"},
      {"preemption.dead_zone = 0", "preemption.dead_zone: has no effect"},
      {"maximum_priority = 0" + by_priority, "since maximum_priority is 0"},
      {"preemption.enabled = false" + by_priority, "since preemption.enabled is false"},
      {"rules = 'yarn'" + by_priority, "queues.root.priority_preemption: is of no use"},
  }));
  const auto loaded = from_toml(text);
  CHECK(loaded.warnings.size() == 1);
  CHECK_THAT(warnings(loaded), Contains(message));
}

TEST_CASE("YARN's rules take the keys of the rounds, and never preempt by priority") {
  CHECK(from_toml("rules = 'yarn'\npreemption.dead_zone = 0").warnings.empty());
  const auto config = from_toml("rules = 'yarn'\nqueues.root.priority_preemption = true").config;
  CHECK_FALSE(queue(config, "default").priority_preemption);
}

TEST_CASE("a bad [preemption] is refused with its key") {
  const auto [line, message] = GENERATE(table<std::string, std::string>({
      {"grace = 15", "grace: must be a time with its unit"},
      {"grace = '-1s'", "grace: '-1s' is not a time"},
      {"grace = '3651d'", "grace: must be from 0 ms to 3650 days"},
      {"maximum_grace = '3651d'", "maximum_grace: must be from 0 ms to 3650 days"},
      {"maximum_grace = '5s'",
       "maximum_grace: 5s is below the grace of 15s; raise it, or lower preemption.grace"},
      {"interval = '0s'", "interval: must be from 1 ms"},
      {"share_per_round = 10", "share_per_round: 10 is not a number from 0 to 1"},
      {"natural_termination = -0.5", "natural_termination: -0.5 is not a number from 0 to 1"},
      {"dead_zone = 101", "dead_zone: 101 is not a number from 0 to 100"},
      {"enable = true", "enable: unknown key; the nearest is 'enabled'"},
  }));
  CHECK_THROWS_WITH(from_toml("[preemption]\n" + line), Contains("preemption." + message));
}

TEST_CASE("YARN's keys for preemption keep the precision that YARN reads them in") {
  const auto loaded = from_yarn({{monitor, " TRUE "},
                                 {policies, proportional},
                                 {"observe_only", "false"},
                                 {"max_wait_before_kill", "3000000000"},
                                 {"monitoring_interval", "500"},
                                 {"total_preemption_per_round", "0.3f"},
                                 {"natural_termination_factor", "0.7"},
                                 {"max_ignored_over_capacity", "0.05"}});
  CHECK(warnings(loaded).empty());
  CHECK(loaded.config.preemption ==
        PreemptionConfig{true, false, 3'000'000s, 3'000'000s, 500ms, 0.3F, 0.7, 0.05});
}

TEST_CASE("where YARN would kill nothing, preemption is off and a warning says why") {
  const auto [changes, message] = GENERATE(table<Settings, std::string>({
      {{{monitor, "true"}, {"observe_only", "true"}}, "observe_only: is true"},
      {{{monitor, "true"}, {policies, "org.example.Other"}}, "policies: does not name"},
      {{{"root.b.disable_preemption", "true"}}, "monitor.enable: is not set"},
      {{{"monitoring_interval", "1000"}}, "monitor.enable: is not set"},
  }));
  const auto loaded = from_yarn(changes);
  CHECK_FALSE(loaded.config.preemption.enabled);
  CHECK(loaded.warnings.size() == 1);
  CHECK_THAT(warnings(loaded), Contains(message) && Contains("preemption is off"));
}

TEST_CASE("a monitor that is switched off draws no warning about its keys") {
  const auto loaded = from_yarn({{monitor, "false"},
                                 {policies, proportional},
                                 {"observe_only", "true"},
                                 {"monitoring_interval", "1000"}});
  CHECK_FALSE(loaded.config.preemption.enabled);
  CHECK(warnings(loaded).empty());
}

TEST_CASE("another policy beside the proportional one is named, and preemption stays on") {
  const auto loaded = from_yarn(
      {{monitor, "true"}, {policies, fmt::format("org.example.Other,\n {}", proportional)}});
  CHECK(loaded.config.preemption.enabled);
  CHECK_THAT(warnings(loaded), Contains("is honoured, not org.example.Other"));
}

TEST_CASE("YARN's other keys for preemption change nothing, and are reported") {
  const auto [key, advice] = GENERATE(table<std::string, std::string>({
      {"intra-queue-preemption.enabled", "not honoured"},
      {"select_based_on_reserved_containers", "not honoured"},
      {"root.b.intra-queue-preemption.disable_preemption", "not honoured"},
      {"yarn.scheduler.capacity.lazy-preemption-enabled", "not honoured"},
      {"max-wait-before-kill", "preemption.max_wait_before_kill)"},
      {"yarn.resourcemanager.scheduler.monitor.enabled", "scheduler.monitor.enable)"},
  }));
  const auto loaded = from_yarn({{key, "true"}});
  CHECK(loaded.config == from_yarn({}).config);
  CHECK(loaded.warnings.size() == 1);
  CHECK_THAT(warnings(loaded), Contains(whole_key(key) + ": ") && Contains(advice));
}

TEST_CASE("a bad value for YARN's rounds is refused with its key") {
  const auto [key, value, message] = GENERATE(table<std::string, std::string, std::string>({
      {"max_wait_before_kill", "-1", "must be from 0 ms"},
      {"max_wait_before_kill", "9223372036854775807", "must be from 0 ms to 3650 days"},
      {"max_wait_before_kill", "15s", "'15s' is not a whole number"},
      {"monitoring_interval", "0", "must be from 1 ms"},
      {"total_preemption_per_round", "1.1", "1.1 is not a number from 0 to 1"},
      {"natural_termination_factor", "20", "20 is not a number from 0 to 1"},
      {"natural_termination_factor", "NaN", "'NaN' is not a number"},
      {"max_ignored_over_capacity", "-0.1", "-0.1 is not a number from 0 to 100"},
  }));
  CHECK_THROWS_WITH(from_yarn({{key, value}}), Contains(whole_key(key) + ": " + message));
}

}  // namespace
}  // namespace heddle::testing
