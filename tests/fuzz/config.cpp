// A cluster's configuration, and traces to replay.
#include <array>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/hadoop_xml.hpp"
#include "runtime/config/load.hpp"
#include "runtime/config/names.hpp"
#include "runtime/sim/replay/trace.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

namespace fs = std::filesystem;

void expect_same_as_toml(const Config& config) {
  expect_round_trip([&] { return config_from_toml(to_toml(config), "").config == config; });
}

/// Whether the file might include one from outside its folder.
bool reaches_out(const fs::path& path) {
  try {
    const config::XmlFile file{path, read_file(path, limits::config_file_bytes)};
    return !file.root()
                .find_node([](pugi::xml_node node) {
                  const std::string_view href = node.attribute("href").value();
                  return href.find('/') != std::string_view::npos;
                })
                .empty();
  } catch (const Error&) {
    return false;  // What is not XML includes nothing.
  }
}

/// Has a folder to itself, so that an inclusion finds no other target's file.
void read_xml(std::string_view input) {
  const auto parts = parts_of(input, 2);
  const std::array main{scratch_file("xml/main.xml", parts[0])};
  const auto included = scratch_file("xml/more.xml", parts[1]);
  if (reaches_out(main[0]) || reaches_out(included)) throw Error{"it may leave its folder"};
  expect_same_as_toml(load_config(main).config);
}

/// Lines of KEY=VALUE, which get to the values sooner than XML does. A key that begins with a dot
/// is the capacity scheduler's.
void read_yarn_settings(std::string_view input) {
  std::map<std::string, std::string> settings;
  while (!input.empty()) {
    const auto line = take_line(input);
    const auto key = line.substr(0, line.find('='));
    const auto* prefix = key.starts_with('.') ? "yarn.scheduler.capacity" : "";
    if (key != line) settings[fmt::format("{}{}", prefix, key)] = line.substr(key.size() + 1);
  }
  // Both XML and JSON see to this before the settings are read.
  for (const auto& [key, value] : settings) {
    if (!config::is_utf8(key) || !config::is_utf8(value)) throw Error{"it is not UTF-8"};
  }
  expect_same_as_toml(config_from_yarn_settings(settings).config);
}

void read_toml(std::string_view input) {
  expect_same_as_toml(config_from_toml(input, "heddle.toml").config);
}

/// With no extension, so that the content decides what it is.
void read_racks(std::string_view input) {
  const std::array file{scratch_file("racks/table", input)};
  if (reaches_out(file[0])) throw Error{"it may leave its folder"};
  expect_same_as_toml(load_config(file).config);
}

void read_trace(std::string_view input) { trace::read(scratch_file("trace.json", input)); }

std::string recorded(std::string_view name) {
  return source_file(fmt::format("tests/conformance/traces/{}.json", name));
}

}  // namespace

std::vector<Target> config_targets() {
  return {
      {"hadoop-xml",
       read_xml,
       {joined({seed_file("including.xml"), source_file("examples/demo/capacity-scheduler.xml")})}},
      {"yarn-settings",
       read_yarn_settings,
       {seed_file("yarn-percent.txt"), seed_file("yarn-mixed.txt")}},
      {"heddle-toml",
       read_toml,
       {seed_file("heddle.toml"), "rules = 'yarn'\n[queues.a]\ncapacity = 100\n"}},
      {"racks",
       read_racks,
       {"sep=;\r\nhost;rack\r\n\"a1\";r1\r\n", "# Racks\n192.0.2.1 a1 /dc/r1\na2\t/dc/r2\n",
        "[network_topology]\na1=/r1\n", "<topology><node name='a1' rack='/r1'/></topology>"}},
      {"trace",
       read_trace,
       {recorded("labels-shared"), recorded("locality-blacklist"), recorded("reload-delays"),
        recorded("nodeloss-containers"), recorded("admission-first-always-runs")}}};
}

}  // namespace heddle::fuzz
