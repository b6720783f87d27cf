#include "devices/plugins/xilinx.hpp"

#include <cerrno>
#include <cstdlib>
#include <set>
#include <system_error>

#include <fmt/core.h>

#include "devices/plugins/field.hpp"
#include "devices/plugins/fpga.hpp"
#include "devices/plugins/scan.hpp"
#include "devices/plugins/tool.hpp"
#include "devices/temporary_folder.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

/// XRT writes an empty list as "".
std::vector<Field> items_of(const Field& list) {
  return list.is_text() && list.text().empty() ? std::vector<Field>{} : list.items();
}

std::string read_address(const Field& field) {
  const auto address = pci_address(field.text());
  if (!address) field.refuse("must be a PCI address");
  return *address;
}

XrtDevice read_host_entry(const Field& entry) {
  const auto ready = entry["is_ready"].text();
  if (ready != "true" && ready != "false") entry["is_ready"].refuse("must be true or false");
  const auto instance = entry["instance"].text_or("");
  return {.pci_bus_id = read_address(entry["bdf"]),
          .shell = entry["name"] && !entry["vbnv"] ? "" : printable(entry["vbnv"].text()),
          .render_minor = to_number<unsigned>(between(instance, "user(inst=", ")")),
          .ready = ready == "true"};
}

XrtDevice read_device_entry(const Field& entry) {
  XrtDevice device{.status = printable(entry["device_status"].text_or(""))};
  // The schemas of 2020 put the address and the shell under "platform".
  const auto platform = entry["platform"];
  if (const auto address = entry["device_id"] ? entry["device_id"] : platform["bdf"]) {
    device.pci_bus_id = read_address(address);
  }
  device.shell = printable(platform["current_shell"]["vbnv"].text_or(""));
  for (const auto& unit : items_of(entry["compute_units"])) {
    device.compute_units.push_back(printable(unit["name"].text()));
  }
  return device;
}

Health health_of(const XrtDevice& board) {
  if (!board.ready) return {false, "XRT says that it is not ready; flash or load its shell"};
  // UNKNOWN is the answer of a driver that cannot tell.
  if (board.status.empty() || board.status == "HEALTHY" || board.status == "UNKNOWN") return {};
  return {false, fmt::format("XRT gives its status as {}; reset it", board.status)};
}

class XilinxPlugin final : public FpgaPlugin {
 public:
  XilinxPlugin(const Machine& machine, const fs::path& tool)
      : FpgaPlugin{machine, "xilinx", tool} {}

  std::vector<Device> list() override {
    std::vector<Device> devices;
    for (const auto& board : examine({"-r", "host"})) {
      if (board.shell.empty()) continue;
      Device device{.id = board.pci_bus_id,
                    .pci_bus_id = board.pci_bus_id,
                    .model = board.shell,
                    .health = health_of(board)};
      if (board.render_minor) device.path = fmt::format("/dev/dri/renderD{}", *board.render_minor);
      machine().complete(device);
      devices.push_back(std::move(device));
    }
    return devices;
  }

  Health check(const Device& device) override {
    Health health{false, "XRT no longer lists it"};
    // The host's report says whether it is ready, and its own whether it has hung.
    for (const auto& board : examine({"-d", device.id, "-r", "host", "-r", "platform"})) {
      if (board.pci_bus_id != device.id) continue;
      health = health_of(board);
      if (!health.good) break;
    }
    return health;
  }

 private:
  std::vector<std::string> programming_arguments(const Device& device,
                                                 const std::string& file) const override {
    return {"program", "-d", device.id, "-u", file};
  }

  std::vector<XrtDevice> examine(std::vector<std::string> arguments) const {
    const TemporaryFolder folder;  // The tool writes its JSON only to a file.
    const auto file = folder.path() / "report.json";
    arguments.insert(arguments.begin(), {"examine", "-f", "JSON", "-o", file});
    run_tool({tool(), std::move(arguments)}).checked_output();
    return parse_xrt_report(read_file(file, limits::tool_output_bytes)).devices;
  }
};

}  // namespace

XrtReport parse_xrt_report(std::string_view json) {
  const auto root = Field::from_json(json, "the report of 'xrt-smi examine'");
  const auto host = root["system"]["host"];
  XrtReport report{.schema = printable(root["schema_version"]["schema"].text()),
                   .xrt_version = printable(host["xrt"]["version"].text_or(""))};
  if (!host && !root["devices"]) root.refuse("must describe the host or a device");

  std::set<std::string> addresses;
  for (const auto& entry : items_of(host["devices"])) {
    const auto& device = report.devices.emplace_back(read_host_entry(entry));
    if (!addresses.insert(device.pci_bus_id).second) entry["bdf"].refuse("appears twice");
  }
  for (const auto& entry : items_of(root["devices"])) {
    report.devices.push_back(read_device_entry(entry));
  }
  return report;
}

std::shared_ptr<DevicePlugin> xilinx_plugin(const Machine& machine, const fs::path& tool) {
  return std::make_shared<XilinxPlugin>(machine, tool);
}

}  // namespace heddle::plugins
