#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include <catch2/catch.hpp>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "tests/runtime/config/loading.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;
using Settings = std::map<std::string, std::string>;

// Keys go under the scheduler's prefix unless they have one. Queues a and b have half each.
Settings two_queues(Settings changes) {
  changes.merge(
      Settings{{"root.queues", "a,b"}, {"root.a.capacity", "50"}, {"root.b.capacity", "50"}});
  Settings whole;
  for (const auto& [key, value] : changes) {
    const bool prefixed = key.starts_with("yarn.") || key.starts_with("heddle.");
    whole[prefixed ? key : "yarn.scheduler.capacity." + key] = value;
  }
  return whole;
}

std::string property(std::string_view key, std::string_view value, std::string_view more = "") {
  return fmt::format("<property><name>{}</name><value>{}</value>{}</property>\n", key, value, more);
}

std::string xml(const Settings& settings, std::string_view more = "") {
  std::string text = "<configuration>\n";
  for (const auto& [key, value] : settings) text += property(key, value);
  return fmt::format("{}{}</configuration>\n", text, more);
}

Config strict(const Settings& changes) {
  auto config = config_from_yarn_settings(two_queues(changes)).config;
  CHECK(survives_toml(config));
  return config;
}

LoadedConfig from_file(const Settings& changes, std::string_view more = "") {
  return load("cs.xml", xml(two_queues(changes), more));
}

TEST_CASE("YARN's defaults are filled in") {
  const auto config = strict({});
  CHECK(config.rules == Rules::yarn);
  CHECK_FALSE((config.dominant || config.mixed_capacities || config.labels_enabled));
  CHECK(config.minimum_allocation == Amounts{{"memory_mb", 1024}, {"cpus", 1}});
  CHECK(queue(config, "a").maximum_allocation == Amounts{{"memory_mb", 8192}, {"cpus", 4}});
  CHECK(claim(config, "a") == PartitionConfig{Percent{50}, Percent{100}, 0.1F});
  CHECK(queue(config, "a").user_limit_factor == 1);
  CHECK(config.root.submit_acl.everyone);
  CHECK(queue(config, "a").submit_acl == Acl{});
  CHECK(config.locality == LocalityConfig{40, -1, true, std::nullopt});
  CHECK(config.heartbeat == HeartbeatConfig{true, 100, 1});
}

TEST_CASE("a leaf inherits what it does in YARN, and nothing else") {
  const auto config = strict({{"user-limit-factor", "3"},
                              {"root.ordering-policy", "priority-utilization"},
                              {"root.user-settings.ann.lee.weight", "0.5"},
                              {"root.a.queues", "x,y"},
                              {"root.a.user-limit-factor", "7"},
                              {"root.a.maximum-am-resource-percent", "0.9"},
                              {"root.a.maximum-allocation-mb", "2048"},
                              {"root.a.accessible-node-labels", "ssd, big"},
                              {"root.a.default-node-label-expression", "ssd"},
                              {"root.a.x.capacity", "100"},
                              {"root.a.y.accessible-node-labels", "ssd"}});
  const auto& x = queue(config, "a.x");
  CHECK(queue(config, "a").child_order == ChildOrder::priority_utilization);
  CHECK(x.user_limit_factor == 3);
  CHECK(claim(config, "a.x").master_fraction == 0.1F);
  CHECK(x.user_weights.at("ann.lee") == 0.5F);
  CHECK(x.maximum_allocation == Amounts{{"memory_mb", 2048}, {"cpus", 4}});
  CHECK(x.accessible_labels.size() == 2);
  CHECK(x.default_label == "ssd");
  CHECK(queue(config, "a.y").default_label.empty());
}

TEST_CASE("a fraction is rounded once, to single precision") {
  // Through a double this falls on a tie, and rounds down to 1.
  const auto config = strict({{"user-limit-factor", "1.00000005960464477539062500001"}});
  CHECK(queue(config, "a").user_limit_factor == 0x1.000002p0F);
}

TEST_CASE("percentages need only sum to 100 within rounding") {
  const auto three = [](std::array<const char*, 3> shares) {
    return strict({{"root.queues", "a,b,c"},
                   {"root.a.capacity", shares[0]},
                   {"root.b.capacity", shares[1]},
                   {"root.c.capacity", shares[2]}});
  };
  CHECK_NOTHROW(three({"33.33", "33.33", "33.33"}));
  std::array shares{"0.1", "35.8", "64.1"};
  const auto by_text = [](std::string_view a, std::string_view b) { return a < b; };
  do {
    CHECK_NOTHROW(three(shares));
  } while (std::ranges::next_permutation(shares, by_text).found);
  CHECK_THROWS_WITH(three({"33.3", "33.3", "33.3"}), Contains("children of root sum to 99.9%"));
}

TEST_CASE("absolute capacities take units, and their parent's maximum") {
  const auto config = strict({{"yarn.resource-types", "yarn.io/gpu,disk"},
                              {"yarn.resource-types.disk.units", "G"},
                              {"root.a.capacity", "[memory=4Gi, vcores=4, disk=2T]"},
                              {"root.a.maximum-capacity", "[memory=8192,vcores=8]"},
                              {"root.a.queues", "x"},
                              {"root.a.x.capacity", "[memory=1024,yarn.io/gpu=1]"},
                              {"root.b.capacity", "0"},
                              {"root.b.maximum-allocation", "memory-mb=4096,vcores=2"}});
  CHECK(config.resource_kinds == std::vector<std::string>{"gpu", "disk"});
  CHECK(claim(config, "a").capacity ==
        Capacity{Amounts{{"memory_mb", 4096}, {"cpus", 4}, {"disk", 2000}}});
  CHECK(claim(config, "a.x").maximum == claim(config, "a").maximum);
  CHECK(claim(config, "b").capacity == Capacity{Amounts{}});
  CHECK(queue(config, "b").maximum_allocation ==
        Amounts{{"memory_mb", 4096}, {"cpus", 2}, {"gpu", 0}, {"disk", 0}});
}

TEST_CASE("mixed capacities need legacy mode off, which a file's vectors imply") {
  const Settings vector{{"root.a.capacity", "[memory=50%,vcores=2]"}, {"root.b.capacity", "1w"}};
  CHECK_THROWS_WITH(strict(vector), Contains("legacy-queue-mode.enabled=false"));
  const auto loaded = from_file(vector);
  CHECK(loaded.config.mixed_capacities);
  CHECK(claim(loaded.config, "a").capacity ==
        Capacity{PortionsByKind{{"memory_mb", Percent{50}}, {"cpus", 2.0}}});
  CHECK_THAT(warnings(loaded), Contains("counts as false"));
  CHECK(
      strict({{"legacy-queue-mode.enabled", "false"}, {"root.b.capacity", "1w"}}).mixed_capacities);
}

TEST_CASE("a label's keys make a partition only where they stand") {
  const auto config = strict({{"heddle.shared-labels", "ssd"},
                              {"root.a.accessible-node-labels.ssd.capacity", "100"},
                              {"root.a.maximum-am-resource-percent", "0.5"},
                              {"root.b.accessible-node-labels", " "}});
  CHECK(claim(config, "a", "ssd") == PartitionConfig{Percent{100}, Percent{100}, 0.5F});
  CHECK_FALSE(queue(config, "b").partitions.contains("ssd"));
  CHECK_FALSE(queue(config, "b").any_label);
  CHECK(config.shared_labels.contains("ssd"));
}

TEST_CASE("the spaces of an ACL survive XML") {
  const auto acl = [](const char* value) {
    return from_file({{"root.acl_submit_applications", value}}).config.root.submit_acl;
  };
  CHECK(acl(" ") == Acl{});
  CHECK(acl("ann,bob ops") == Acl{.users = {"ann", "bob"}, .groups = {"ops"}});
  CHECK(acl(" ops") == Acl{.groups = {"ops"}});
  CHECK(acl("\n  *\n  ").everyone);
  CHECK(acl("").everyone);
  CHECK_THAT(warnings(from_file({{"root.acl_submit_applications", ""}})), Contains("one space"));
  CHECK_THAT(warnings(from_file({{"root.a.acl_submit_applications", "ann, bob ops"}})),
             Contains("first space is groups"));
}

TEST_CASE("a queue that is stopped and unlisted may be removed") {
  const auto config = strict({{"root.old.state", "STOPPED"}, {"root.a.state", "STOPPED"}});
  CHECK(config.stopped_elsewhere == decltype(config.stopped_elsewhere){"root.old"});
  CHECK(queue(config, "a").state == QueueState::stopped);
  CHECK_FALSE(queue(config, "b").state);
  CHECK_THAT(warnings(from_file({{"root.aa.state", "STOPPED"}})),
             Contains("no queue") && Contains("root.aa"));
}

TEST_CASE("what YARN refuses is refused with its file, key and cause") {
  const auto [changes, message] = GENERATE(table<Settings, std::string>({
      {{{"root.queues", " "}}, "root.queues: is not set"},
      {{{"root.queues", "a,b,a"}}, "root.queues: lists 'a' twice"},
      {{{"root.queues", "a,b,c.d"}}, "root.queues: 'c.d' cannot name a queue"},
      {{{"root.a.capacity", "110"}}, "root.a.capacity: 110 is not a percentage"},
      {{{"root.a.capacity", "NaN"}}, "root.a.capacity: 'NaN' is not a number"},
      {{{"root.a.capacity", "49,5"}}, "root.a.capacity: '49,5' is not a number"},
      {{{"root.a.capacity", "50\u00a0"}}, "remove the no-break space"},
      {{{"root.a.capacity", "${share}"}}, "set the name that it refers to"},
      {{{"root.a.capacity", "3w"}}, "root.b.capacity: is a percentage, but root.a has a weight"},
      {{{"root.a.capacity", "[disk=1]"}}, "'disk' is not a declared resource"},
      {{{"root.a.maximum-capacity", "2w"}}, "root.a.maximum-capacity: '2w' is not a maximum"},
      {{{"root.a.queues", "x"}}, "children of root.a sum to 0%"},
      {{{"root.queues", "a,b,c"}, {"root.c.queues", "x"}, {"root.c.x.capacity", "100"}},
       "root.c.capacity: is 0, but"},
      {{{"root.a.queues", "x"}, {"root.a.x.capacity", "[memory=1]"}},
       "its parent has a percentage"},
      {{{"root.a.capacity", "[memory=9]"},
        {"root.b.capacity", "[memory=1]"},
        {"root.a.maximum-capacity", "[memory=8]"}},
       "more than the 8 MiB of memory"},
      {{{"root.a.capacity", "[memory=9]"},
        {"root.b.capacity", "[memory=1]"},
        {"root.a.queues", "x"},
        {"root.a.x.capacity", "[memory=10]"}},
       "more than the 9 MiB of memory"},
      {{{"root.b.accessible-node-labels.ssd.capacity", "40"}}, "on label 'ssd' sum to 40%"},
      {{{"root.a.accessible-node-labels", "x"}, {"root.a.default-node-label-expression", "y"}},
       "may not use 'y'"},
      {{{"root.state", "STOPPED"}, {"root.a.state", "RUNNING"}}, "root.a.state: cannot be running"},
      {{{"root.a.state", "PAUSED"}}, "write RUNNING or STOPPED"},
      {{{"root.a.ordering-policy", "lottery"}}, "write fifo or fair"},
      {{{"root.a.maximum-allocation-mb", "9999"}}, "raise yarn.scheduler.maximum-allocation-mb"},
      {{{"root.a.user-settings.ann.weight", "3"}, {"minimum-user-limit-percent", "50"}},
       "root.a.user-settings.ann.weight: 3 is not a weight from 0 to 2"},
      {{{"minimum-user-limit-percent", "101"}}, "capacity.minimum-user-limit-percent: 101"},
      {{{"queue-mappings", "ann:a"}}, "is not u:USER:QUEUE"},
      {{{"node-locality-delay", "1.5"}}, "is not a whole number"},
      {{{"yarn.scheduler.minimum-allocation-mb", "0"}}, "minimum-allocation-mb: must be above 0"},
      {{{"yarn.resource-types", "a,b,c,d,e,f,g,h,i"}}, "the limit is 12 kinds"},
  }));
  CHECK_THROWS_WITH(strict(changes), Contains(message));
  CHECK_THROWS_WITH(from_file(changes), Contains(message) && Contains("cs.xml: "));
}

TEST_CASE("a leftover that YARN refuses loads from a file, with a warning") {
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"root.ordering-policy", "fair"},
      {"root.a.ordering-policy", "utilization"},
      {"root.accessible-node-labels.old.capacity", "-1"},
      {"root.a.accessible-node-labels.old.maximum-capacity", "-1"},
  }));
  CHECK_THROWS_WITH(strict({{key, value}}), Contains(key));
  const auto loaded = from_file({{key, value}});
  CHECK(loaded.config == strict({}));
  CHECK_THAT(warnings(loaded), Contains(key));
}

TEST_CASE("a key with no effect is named, with the reason or the nearest real key") {
  const auto [key, advice] = GENERATE(table<std::string, std::string>({
      {"root.a.maximum-capactiy", "is yarn.scheduler.capacity.root.a.maximum-capacity)"},
      {"root.a.acl_submit_jobs", "root.a.acl_submit_applications)"},
      {"root.a.user-settings.ann.wieght", "root.a.user-settings.ann.weight)"},
      {"root.a.accesible-node-labels.x.capacity", "root.a.accessible-node-labels.x.capacity)"},
      {"a.user-limit-factor", "root.a.user-limit-factor)"},
      {"node-locality-dealy", "capacity.node-locality-delay)"},
      {"yarn.scheduler.capactiy.root.a.state", "is yarn.scheduler.capacity.root.a.state)"},
      {"yarn.scheduler.maximum-allocation-md", "yarn.scheduler.maximum-allocation-mb)"},
      {"root.c.capacity", "'c' is not listed in yarn.scheduler.capacity.root.queues"},
      {"root.a.maximum.capacity", "root.a.maximum-capacity)"},
      {"root.user-limit-factor", "ignored on a parent"},
      {"root.capacity", "root has it all"},
      {"root.a.disable-preemption", "root.a.disable_preemption)"},
      {"yarn.resource-types.disk.units", "'disk' is not listed"},
      {"yarn.log.server.url", "no such setting"},
      {"yarn.acl.enable", "neither true nor false"},
  }));
  const auto loaded = from_file({{key, "5"}});
  CHECK(loaded.config == strict({}));
  CHECK(loaded.warnings.size() == 1);
  CHECK_THAT(warnings(loaded), Contains(key + ": ") && Contains(advice));
}

TEST_CASE("a refusal names the ignored key that led to it") {
  const auto [changes, message] = GENERATE(table<Settings, std::string>({
      {{{"root.queues", "a,c"}}, "root.b.capacity, which is ignored, since 'b' is not listed"},
      {{{"root.a.queues", "x"}, {"root.a.x.capactiy", "100"}},
       "root.a.x.capactiy, which is unknown, and ignored (the nearest real key is"},
      {{{"root.queues", "a,b,c"},
        {"root.c.Capacity", "5"},
        {"root.c.queues", "x"},
        {"root.c.x.capacity", "100"}},
       "root.c.Capacity, which is unknown"},
      {{{"root.queues", ""}, {"root.queue", "a,b"}}, "root.queue' is meant for it"},
  }));
  CHECK_THROWS_WITH(from_file(changes), Contains(message));
}

TEST_CASE("a key that disarms others is named") {
  Settings changes{{"root.a.acl_submit_applications", "ann"}};
  CHECK_THAT(warnings(from_file(changes)), Contains("yarn.acl.enable: is not true"));
  changes["yarn.acl.enable"] = "true";
  CHECK_THAT(warnings(from_file(changes)), Contains("root.acl_submit_applications: is *"));
  changes["root.acl_submit_applications"] = " ";
  CHECK_THAT(warnings(from_file(changes)), Contains("root.acl_administer_queue: is *"));
  changes["root.acl_administer_queue"] = " ";
  CHECK(from_file(changes).warnings.empty());

  changes["root.a.accessible-node-labels.ssd.capacity"] = "100";
  CHECK_THAT(warnings(from_file(changes)), Contains("yarn.node-labels.enabled: is not true"));
  changes["yarn.node-labels.enabled"] = "true";
  CHECK(from_file(changes).warnings.empty());
}

TEST_CASE("text that only looks right is named") {
  const auto with_acl = [](const char* value) {
    return xml(two_queues({{"root.a.acl_submit_applications", value}}));
  };
  CHECK_THAT(warnings(load("cs.xml", with_acl("ann\u00a0ops"))), Contains("no-break space"));
  const auto latin = with_acl("ren\xe9");
  CHECK_THROWS_WITH(load("cs.xml", latin), Contains("cs.xml:2: this <property> is not in UTF-8"));
  const auto declared = load("cs.xml", R"(<?xml version="1.0" encoding="ISO-8859-1"?>)" + latin);
  CHECK(queue(declared.config, "a").submit_acl == Acl{.users = {"ren\u00e9"}});
}

TEST_CASE("whatever mixture of keys loads also converts to an equal heddle.toml") {
  using Choices = std::vector<std::pair<std::string, std::vector<std::string>>>;
  const Choices of_cluster{
      {"legacy-queue-mode.enabled", {"false"}},
      {"resource-calculator", {"DominantResourceCalculator"}},
      {"maximum-am-resource-percent", {"0", "1e-5", "0.7"}},
      {"user-limit-factor", {"-1", "3e20"}},
      {"per-node-heartbeat.maximum-offswitch-assignments", {"0", "2147483647"}},
      {"queue-mappings", {"u:%user:a.%user, g:ops:b"}},
      {"root.gone.state", {"STOPPED"}},
      {"yarn.resource-types.disk.maximum-allocation", {"9223372036854775807", "9"}}};
  const Choices of_queue{
      {"maximum-capacity", {"-1", "99.9", "[memory=64Gi,vcores=64]", "[memory=0]"}},
      {"maximum-allocation", {"memory-mb=2048,vcores=1,disk=3"}},
      {"maximum-allocation-mb", {"-1", "4096"}},
      {"maximum-am-resource-percent", {"0.1", "0.3"}},
      {"maximum-applications", {"-1", "0"}},
      {"accessible-node-labels", {"*", " ", "x", "x,y"}},
      {"accessible-node-labels.x.capacity", {"0", "100", "1w", "[memory=1]"}},
      {"accessible-node-labels.y.maximum-capacity", {"100", "30", "[memory=8]"}},
      {"default-node-label-expression", {" ", "x"}},
      {"acl_submit_applications", {"*", " ", R"(a\b,"c" it's)"}},
      {"user-settings.ann.lee.weight", {"0.1", "1"}},
      {"state", {"RUNNING", "STOPPED"}}};
  const std::vector<std::string> halves{"50", "3w", "[memory=1024]", "[memory=50%,vcores=1w]"};

  std::mt19937 random{1};
  const auto pick = [&](const auto& values) { return values[random() % values.size()]; };
  int loaded = 0;
  for (int round = 0; round < 1000; ++round) {
    Settings changes{{"root.a.queues", "root,y"}, {"yarn.resource-types", "yarn.io/gpu,disk"}};
    for (const auto& [key, values] : of_cluster) {
      if (random() % 2 == 0) changes[key] = pick(values);
    }
    const auto half = pick(halves);
    for (const std::string path : {"root.", "root.a.", "root.b.", "root.a.root.", "root.a.y."}) {
      changes[path + "capacity"] = path.starts_with("root.a.r") && half[0] == '[' ? "0" : half;
      for (const auto& [key, values] : of_queue) {
        if (random() % 6 == 0) changes[path + key] = pick(values);
      }
    }
    Config config;
    try {
      config = config_from_yarn_settings(two_queues(changes)).config;
    } catch (const Error&) {
      continue;
    }
    INFO(to_toml(config));
    REQUIRE(survives_toml(config));
    ++loaded;
  }
  CHECK(loaded > 200);
}

TEST_CASE("the last value of a key holds, unless an earlier one is final") {
  const std::string key = "yarn.cluster.max-application-priority";
  const auto with = [&](std::string_view mark) {
    return load({{"site.xml", xml({}, property(key, "3", mark))},
                 {"cs.xml", xml(two_queues({{key, "7"}}), property(key, ""))}});
  };
  CHECK(with("").config.maximum_priority == 7);
  CHECK(with("<final>true</final>").config.maximum_priority == 3);
  CHECK_THAT(warnings(with("<final>true</final>")),
             Contains("the final value, '3', holds over '7'"));
}

TEST_CASE("references are replaced as Hadoop replaces them, within bounds") {
  const auto priority = [](const char* value, const std::string& more) {
    return from_file({{"root.a.priority", value}}, more).config.root.children[0].priority;
  };
  ::setenv("HEDDLE_TEST_PRIORITY", "4", 1);
  CHECK(priority("${x.${y}}${y}", property("y", "1") + property("x.1", "2")) == 21);
  CHECK(priority("${env.HEDDLE_TEST_PRIORITY:-9}", "") == 4);
  CHECK(priority("${env.HEDDLE_TEST_UNSET:-9}", "") == 9);
  CHECK_THROWS_WITH(priority("${x}", property("x", "${x}${x}")), Contains("leads to itself"));
  CHECK_THROWS_WITH(priority("${x}", property("x", "${x}" + std::string(4 * limits::mib, '1'))),
                    Contains("expand past the limit"));
}

TEST_CASE("Hadoop's other ways to write XML give the same value") {
  const auto* include = R"(<xi:include href="more/inner.xml"/>)";
  const TempFolder folder;
  const auto inner = [&](std::string_view text) { folder.write("more/inner.xml", text); };
  const std::array files{folder.write("cs.xml", xml(two_queues({}), include))};
  CHECK_THROWS_WITH(load_config(files), Contains("cs.xml:5: the included 'more/inner.xml'"));

  inner(R"(<configuration>
    <property name="yarn.acl.enable" value="TRUE"/>
    <property><name> yarn.cluster.max-application-priority
      </name><value> 1<!-- was 5 --><![CDATA[2]]> </value></property>
    <xi:include href="absent.xml"><xi:fallback/></xi:include>
    <proprety/>
  </configuration>)");
  const auto loaded = load_config(files);
  CHECK(loaded.config ==
        strict({{"yarn.acl.enable", "true"}, {"yarn.cluster.max-application-priority", "12"}}));
  CHECK_THAT(warnings(loaded), Contains("inner.xml:6: 'proprety' is ignored"));

  inner(R"(<configuration><xi:include href="inner.xml"/></configuration>)");
  CHECK_THROWS_WITH(load_config(files), Contains("includes itself"));
}

TEST_CASE("a file that is not a YARN configuration is refused as what it is") {
  CHECK_THROWS_WITH(load("a.xml", "<configuration>\n<property>"),
                    Contains("a.xml:2") && Contains("truncated"));
  CHECK_THROWS_WITH(load("a.xml", "\n"), Contains("a.xml: the file is empty"));
  CHECK_THROWS_WITH(load("a.xml", "<allocations/>"), Contains("'allocations' is not the top"));
  CHECK_THROWS_WITH(load("a.xml", xml({}) + xml({})), Contains("after </configuration>"));
  CHECK_THROWS_WITH(load("a.xml", xml({{"mapred.capacity-scheduler.x", "1"}})),
                    Contains("Hadoop 1"));
  CHECK_THROWS_WITH(load({{"a.xml", xml({})}, {"b.toml", ""}}), Contains("cannot be combined"));
  CHECK_THROWS_WITH(load({{"b.toml", ""}, {"a.xml", xml({})}}), Contains("cannot be combined"));
}

TEST_CASE("a tree past a limit is refused") {
  Settings deep;
  std::string path = "root.a";
  for (std::size_t level = 0; level < limits::queue_depth; ++level, path += ".x")
    deep[path + ".queues"] = "x";
  CHECK_THROWS_WITH(strict(deep), Contains("limit of 32 levels"));

  Settings wide{{"root.queues", "a,b"}};
  for (std::size_t i = 0; i < limits::queues; ++i) wide["root.queues"] += fmt::format(",q{}", i);
  CHECK_THROWS_WITH(strict(wide), Contains("limit of 20000 queues"));
  for (int i = 0; i < 1000; ++i) wide[fmt::format("root.user-settings.u{}.weight", i)] = "1";
  CHECK_THROWS_WITH(strict(wide), Contains("inherited user weights"));
}

TEST_CASE("a file's control characters do not reach a message") {
  CHECK_THAT(warnings(from_file({{"root.a.\x1b[2J", "1"}})),
             Contains("\\x1b[2J") && !Contains("\x1b"));
  CHECK_THROWS_WITH(from_file({{"root.queues", "\x1b[2J"}}),
                    Contains("\\x1b[2J") && !Contains("\x1b"));
}

}  // namespace
}  // namespace heddle::testing
