#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "devices/plugins/machine.hpp"
#include "heddle/device_plugin.hpp"

namespace heddle::plugins {

struct CdiEdits {
  std::vector<std::pair<std::string, std::string>> env{};
  std::vector<Mount> device_nodes{};
  std::vector<Mount> mounts{};
  /// How many there are of each edit that only a container runtime can make, such as "hooks".
  std::map<std::string, std::size_t> container_only{};
};

struct CdiDevice {
  std::string name{};
  CdiEdits edits{};
};

/// One file of the Container Device Interface.
struct CdiSpec {
  std::string version{};
  std::string kind{};
  CdiEdits common{};
  std::vector<CdiDevice> devices{};
};

/// Reads a .json or YAML file. Of a kind other than `wanted_kind`, it reads only the kind.
/// Throws `Error` for a file that breaks the specification.
CdiSpec read_cdi_spec(const std::filesystem::path& file, std::string_view wanted_kind);

/// The devices of one CDI kind, such as "vendor.com/card", from /etc/cdi and /var/run/cdi.
std::shared_ptr<DevicePlugin> cdi_plugin(const Machine& machine, const std::string& cdi_kind);

}  // namespace heddle::plugins
