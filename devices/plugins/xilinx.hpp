#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "devices/plugins/machine.hpp"

namespace heddle::plugins {

/// What a report says of a device. Which parts are filled in depends on the report asked for.
struct XrtDevice {
  std::string pci_bus_id{};
  std::string shell{};  ///< Empty for an NPU.
  std::optional<unsigned> render_minor{};
  bool ready = true;
  std::string status{};
  std::vector<std::string> compute_units{};
};

struct XrtReport {
  std::string schema{};
  std::string xrt_version{};
  std::vector<XrtDevice> devices{};
};

/// The JSON that `xrt-smi examine` or `xbutil examine` writes. Throws `Error` if it is not whole.
XrtReport parse_xrt_report(std::string_view json);

/// AMD's Alveo boards, through the `xrt-smi` or `xbutil` at `tool`.
std::shared_ptr<DevicePlugin> xilinx_plugin(const Machine& machine,
                                            const std::filesystem::path& tool);

}  // namespace heddle::plugins
