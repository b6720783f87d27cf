#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "devices/plugins/machine.hpp"

namespace heddle::plugins {

struct AoclBoard {
  std::string alias{};  ///< As in "acl0".
  std::string physical_name{};
  std::string status{};
  std::string information{};  ///< The first line beside the status.
  std::string model{};
  std::string pci_bus_id{};
  std::optional<double> temperature_c{};
  bool usable = false;
};

/// The boards in the output of `aocl diagnose`, in the layout of SDK 17 or of oneAPI. Throws
/// `Error` if there are none, or if one's report is not whole.
std::vector<AoclBoard> parse_aocl_diagnosis(std::string_view text);

/// Intel's FPGA boards, through the `aocl` at `tool`.
std::shared_ptr<DevicePlugin> aocl_plugin(const Machine& machine,
                                          const std::filesystem::path& tool);

}  // namespace heddle::plugins
