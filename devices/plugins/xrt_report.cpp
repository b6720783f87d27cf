#include "devices/plugins/xrt_report.hpp"

#include <set>

#include "devices/plugins/field.hpp"
#include "devices/plugins/scan.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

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

}  // namespace heddle::plugins
