// Real tools' output, whole and damaged, against what expected.json says is in it.
#include <random>
#include <set>
#include <span>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "devices/plugins/amd.hpp"
#include "devices/plugins/aocl.hpp"
#include "devices/plugins/cdi.hpp"
#include "devices/plugins/nvidia_smi.hpp"
#include "devices/plugins/xilinx.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "tests/devices/plugins/fake_machine.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using namespace plugins;

/// expected.json has null where a sample does not say.
template <class Value>
json unless(const Value& value, const std::type_identity_t<Value>& unknown = {}) {
  return value == unknown ? json{} : json(value);
}

json summary(const SmiQuery& query) {
  auto devices = json::array();
  for (const auto& gpu : query.gpus) {
    auto instances = json::array();
    for (const auto& each : gpu.instances) {
      instances.push_back({{"index", each.index},
                           {"gpu_instance", each.gpu_instance},
                           {"compute_instance", each.compute_instance},
                           {"memory_mib", each.memory_mb}});
    }
    devices.push_back({{"index", devices.size()},
                       {"uuid", gpu.uuid},
                       {"minor", unless(gpu.minor, -1)},
                       {"pci", gpu.pci_bus_id},
                       {"model", gpu.model},
                       {"memory_mib", unless(gpu.memory_mb)},
                       {"mig_enabled", gpu.mig_enabled},
                       {"mig", instances}});
  }
  return {{"driver", query.driver}, {"attached_gpus", query.attached_gpus}, {"devices", devices}};
}

json summary(const SmiTopology& topology) {
  json found{{"count", topology.gpus.size()}, {"nics", topology.nics}};
  for (const auto& row : topology.gpus) {
    found["links"].push_back(row.links);
    found["cpu_affinity"].push_back(unless(row.cpus));
    found["numa"].push_back(unless(row.numa_node, -1));
  }
  return found;
}

json summary(const std::vector<AoclBoard>& boards) {
  auto devices = json::array();
  for (const auto& board : boards) {
    devices.push_back({{"alias", board.alias},
                       {"physical_name", board.physical_name},
                       {"status", board.status},
                       {"model", unless(board.model)},
                       {"pci", unless(board.pci_bus_id)},
                       {"temperature_c", unless(board.temperature_c.value_or(0))},
                       {"usable", board.usable}});
  }
  return {{"devices", devices}};
}

json summary(const XrtReport& report) {
  json found{{"schema", report.schema}, {"devices", json::array()}};
  if (!report.xrt_version.empty()) found["xrt_version"] = report.xrt_version;
  for (const auto& device : report.devices) {
    found["devices"].push_back({{"pci", unless(device.pci_bus_id)},
                                {"shell", unless(device.shell)},
                                {"compute_units", unless(device.compute_units)}});
  }
  return found;
}

json summary(const CdiEdits& edits) {
  const auto hooks = edits.container_only.find("hooks");
  json found{{"env", json::array()},
             {"device_nodes", json::array()},
             {"mounts", edits.mounts.size()},
             {"read_only_mounts", std::ranges::count(edits.mounts, true, &Mount::read_only)},
             {"hooks", hooks == edits.container_only.end() ? 0 : hooks->second}};
  for (const auto& [name, value] : edits.env)
    found["env"].push_back(fmt::format("{}={}", name, value));
  for (const auto& node : edits.device_nodes) {
    found["device_nodes"].push_back({{"path", node.task_path}, {"host_path", node.host_path}});
  }
  return found;
}

json summary(const CdiSpec& spec) {
  auto devices = json::array();
  for (const auto& device : spec.devices)
    devices.emplace_back(summary(device.edits))["name"] = device.name;
  return {{"version", spec.version},
          {"kind", spec.kind},
          {"common", summary(spec.common)},
          {"devices", devices}};
}

json summary(const KfdTopology& topology) {
  auto devices = json::array();
  std::set<std::string> uuids;
  for (const auto& gpu : topology.gpus) {
    uuids.insert(gpu.uuid);
    const bool has_links = !gpu.xgmi_nodes.empty() || !gpu.pcie_nodes.empty();
    devices.push_back({{"node", gpu.node},
                       {"uuid", gpu.uuid},
                       {"render_minor", gpu.render_minor},
                       {"pci", gpu.pci_bus_id},
                       {"device_id", fmt::format("{:#x}", gpu.device_id)},
                       {"gfx_target_version", unless(gpu.gfx_target_version)},
                       {"memory_bytes", unless(gpu.memory_bytes)},
                       {"xgmi_nodes", has_links ? json(gpu.xgmi_nodes) : json{}},
                       {"pcie_nodes", has_links ? json(gpu.pcie_nodes) : json{}}});
  }
  return {{"cpu_nodes", topology.cpu_nodes.size()},
          {"distinct_uuids", uuids.size()},
          {"devices", devices}};
}

struct Sample {
  fs::path path;
  json expected;

  bool is(std::string_view format) const { return expected["format"] == format; }

  /// What the reader for this sample's format finds at `file`, in the shape of `expected`.
  json read(const fs::path& file) const {
    auto found = read_format(file);
    found["format"] = expected["format"];
    if (found.contains("devices")) found["count"] = found["devices"].size();
    return found;
  }

  /// The same for other contents, or nothing if they are refused with a printable message.
  std::optional<json> try_text(const TempFolder& folder, std::string_view text) const {
    try {
      return read(folder.write(path.filename().string(), text));
    } catch (const Error& error) {
      if (error.what() != printable(error.what())) FAIL(printable(error.what()));
      return std::nullopt;
    }
  }

 private:
  json read_format(const fs::path& file) const {
    if (is("kfd")) return summary(read_kfd_topology(file));
    if (is("cdi")) return summary(read_cdi_spec(file, expected["kind"].get<std::string>()));
    if (is("nvidia-smi-xml")) return summary(parse_smi_query(text_of(file)));
    if (is("nvidia-smi-topo")) return summary(parse_smi_topology(text_of(file)));
    if (is("aocl")) return summary(parse_aocl_diagnosis(text_of(file)));
    REQUIRE(is("xrt-json"));
    return summary(parse_xrt_report(text_of(file)));
  }
};

std::vector<Sample> samples() {
  const auto file = public_data("devices/expected.json");
  if (!file) return {};
  const auto listed = json::parse(text_of(*file)).at("samples");
  std::vector<Sample> all;
  for (const auto& [name, expected] : listed.items())
    all.push_back({file->parent_path() / name, expected});
  REQUIRE_FALSE(all.empty());
  return all;
}

std::vector<Sample> single_files() {
  auto all = samples();
  std::erase_if(all, [](const Sample& sample) { return sample.is("kfd"); });
  return all;
}

}  // namespace

TEST_CASE("every sample of a real tool's output parses to expected.json") {
  for (const auto& sample : samples()) {
    CAPTURE(sample.path);
    CHECK(json::diff(sample.expected, sample.read(sample.path)).dump() == "[]");
  }
}

TEST_CASE("a sample reads the same with a BOM or CRLF or blank lines") {
  const TempFolder folder;
  for (const auto& sample : single_files()) {
    CAPTURE(sample.path);
    const auto text = text_of(sample.path);
    for (const auto& variant :
         {"\xef\xbb\xbf" + text, replaced(text, "\n", "\r\n"), text + "\n\n"}) {
      CHECK(sample.try_text(folder, variant).value_or("refused").dump() ==
            sample.read(sample.path).dump());
    }
  }
}

TEST_CASE("output that is cut short is an error or has lost nothing") {
  const TempFolder folder;
  for (const auto& sample : single_files()) {
    if (sample.path.extension() == ".yaml") continue;  // Most prefixes of YAML are YAML.
    const auto text = text_of(sample.path);
    for (std::size_t size = 0; size < text.size(); size += 1 + text.size() / 500) {
      const auto found = sample.try_text(folder, text.substr(0, size));
      if (!found) continue;
      auto expected = sample.expected;
      // aocl gives no count, so a cut between two boards leaves the whole report of a smaller node.
      if (sample.is("aocl") && !found->at("devices").empty()) {
        expected["count"] = found->at("count");
        expected["devices"].get_ref<json::array_t&>().resize(expected["count"]);
      }
      CAPTURE(sample.path, size);
      REQUIRE(json::diff(expected, *found).dump() == "[]");
    }
  }
}

TEST_CASE("garbled output is an error or still lists every device") {
  const TempFolder folder;
  std::mt19937 random{7};
  for (const auto& sample : single_files()) {
    if (sample.is("cdi")) continue;  // With another kind it is another plugin's file.
    const auto text = text_of(sample.path);
    for (int round = 0; round < 300; ++round) {
      auto garbled = text;
      const auto at = random() % text.size();
      for (auto& byte :
           std::span{garbled}.subspan(at, std::min<std::size_t>(text.size() - at, 1 + round % 8))) {
        byte = static_cast<char>(random());
      }
      CAPTURE(sample.path, round, at);
      if (const auto found = sample.try_text(folder, garbled)) {
        REQUIRE(found->at("count") == sample.expected["count"]);
      }
    }
  }
}

TEST_CASE("an error message in place of a report is refused") {
  const TempFolder folder;
  for (const auto& sample : single_files()) {
    CAPTURE(sample.path);
    for (const char* text : {"", "\n", "No devices were found\n", "{}\n", "<html></html>\n"}) {
      CHECK_FALSE(sample.try_text(folder, text).has_value());
    }
  }
}

}  // namespace heddle::testing
