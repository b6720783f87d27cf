#include <fstream>
#include <sstream>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "tests/runtime/config/loading.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Paths = std::vector<fs::path>;

// The public files that must be refused, and the cause that each is refused with.
const std::map<std::string, std::string> refusals{
    {"truncated-malformed.xml", "truncated, so restore"},
    {"fragment-no-root-queues.xml", "root.queues: is not set"},
    {"hadoop1-mapred.xml", "Hadoop 1"},
    {"gpu-cluster-max-allocation.xml",
     "raise yarn.scheduler.maximum-allocation-vcores and yarn.scheduler.maximum-allocation-mb"},
    {"invalid-gpu-unit.xml", "the unit of 'yarn.io/gpu' cannot be changed"}};

// The file again with a byte-order mark, CRLF, padding and capitals.
std::string untidy(const fs::path& file) {
  pugi::xml_document document;
  REQUIRE(document.load_file(file.c_str(), pugi::parse_default | pugi::parse_ws_pcdata));
  for (const auto property : document.document_element().children("property")) {
    auto text = property.child("value").text();
    std::string value = text.get();
    const bool acl =
        std::string_view{property.child_value("name")}.find(".acl_") != std::string_view::npos;
    if (value.empty() || acl) continue;
    if (value == "true") value = "TRUE";
    if (value == "false") value = "False";
    text = ("\r\n    " + value + " \r\n").c_str();
  }
  std::ostringstream out;
  document.save(out, "", pugi::format_raw | pugi::format_write_bom);
  return out.str();
}

TEST_CASE("every configuration that YARN accepted in a trace loads, and converts") {
  int loaded = 0;
  for (const auto& file : fs::directory_iterator{source_folder() / "tests/conformance/traces"}) {
    CAPTURE(file.path());
    const auto trace = nlohmann::json::parse(std::ifstream{file.path()});
    std::vector<nlohmann::json> configs;
    configs.push_back(trace["config"]);
    for (const auto& step : trace["steps"]) {
      if (step["op"] == "reload" && step["expect"]["state"] == "accepted")
        configs.push_back(step["config"]);
    }
    for (const auto& settings : configs) {
      const auto result = config_from_yarn_settings(settings);
      CHECK(survives_toml(result.config));
      for (const auto& warning : result.warnings) {
        CHECK_THAT(warning, Contains("keep nobody out"));
      }
      ++loaded;
    }
  }
  CHECK(loaded > 100);
}

TEST_CASE("each public file loads and converts, tidy or not, or is refused with its cause") {
  const std::string kind = GENERATE("capacity-scheduler", "resource-types", "yarn-site");
  const auto folder = public_data(kind);
  const auto tree = public_data("capacity-scheduler/weights-nested.xml");
  if (!folder || !tree) return;
  for (const auto& file : fs::directory_iterator{*folder}) {
    CAPTURE(file.path());
    const auto name = file.path().filename().string();
    auto files = kind == "capacity-scheduler" ? Paths{file} : Paths{*tree, file};
    if (const auto refusal = refusals.find(name); refusal != refusals.end()) {
      CHECK_THROWS_WITH(load_config(files), Contains(name) && Contains(refusal->second));
      continue;
    }
    const auto config = load_config(files).config;
    CHECK(survives_toml(config));
    const TempFolder scratch;
    files.back() = scratch.write(name, untidy(file));
    CHECK(load_config(files).config == config);
  }
}

TEST_CASE("the GPU cluster's queues load beside its site file") {
  const auto queues = public_data("capacity-scheduler/gpu-cluster-max-allocation.xml");
  const auto site = public_data("yarn-site/gpu-plugin.xml");
  if (!queues || !site) return;
  const auto config = load_config(Paths{*queues, *site}).config;
  CHECK(config.resource_kinds == std::vector<std::string>{"gpu"});
  CHECK(queue(config, "production").maximum_allocation ==
        Amounts{{"memory_mb", 24576}, {"cpus", 10}});
}

TEST_CASE("a whole yarn-site.xml draws a few warnings, which name each key that has no effect") {
  const auto tree = public_data("capacity-scheduler/weights-nested.xml");
  const auto site = public_data("yarn-site/hdp3-ha-preemption.xml");
  if (!tree || !site) return;
  const auto loaded = load_config(Paths{*tree, *site});
  CHECK(loaded.warnings.size() == 4);
  CHECK(loaded.config.preemption.enabled);

  const auto said = warnings(loaded);
  pugi::xml_document document;
  REQUIRE(document.load_file(site->c_str()));
  std::set<std::string> unnamed;
  for (const auto property : document.document_element().children("property")) {
    const auto* key = property.child_value("name");
    if (said.find(key) == std::string::npos) unnamed.insert(key);
  }
  CHECK(unnamed ==
        std::set<std::string>{
            "yarn.acl.enable", "yarn.node-labels.enabled", "yarn.resourcemanager.scheduler.class",
            "yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval",
            "yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor",
            "yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round",
            "yarn.resourcemanager.scheduler.monitor.enable", "yarn.scheduler.maximum-allocation-mb",
            "yarn.scheduler.maximum-allocation-vcores", "yarn.scheduler.minimum-allocation-mb",
            "yarn.scheduler.minimum-allocation-vcores"});
}

TEST_CASE("each public table of racks gives a host and its address the same rack") {
  const auto [name, rack] = GENERATE(table<std::string, std::string>({
      {"ambari-mappings.data", "/default-rack"},
      {"cloudera-topology.map", "/default"},
      {"three-column-two-racks.data", "/dc1/rack2"},
      {"two-column.data", "/site1/room1/rack1"},
  }));
  const auto file = public_data("topology/" + name);
  if (!file) return;
  const auto loaded = load_config(Paths{*file});
  CHECK(loaded.warnings.empty());
  CHECK(loaded.config.racks.at("node04.example") == rack);
  CHECK(loaded.config.racks.at("192.0.2.4") == rack);
  CHECK(survives_toml(loaded.config));
}

}  // namespace
}  // namespace heddle::testing
