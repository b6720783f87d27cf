#include "devices/plugins/machine.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "devices/plugins/scan.hpp"
#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> own_nodes(const Device& device) {
  auto nodes = device.other_paths;
  if (!device.path.empty()) nodes.insert(nodes.begin(), device.path);
  return nodes;
}

}  // namespace

std::vector<fs::path> entries(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> found{fs::directory_iterator{folder, error}, fs::directory_iterator{}};
  if (error && error != std::errc::no_such_file_or_directory) {
    throw Error{fmt::format("cannot read {}: {}", printable(folder.string()), error.message())};
  }
  std::ranges::sort(found);
  return found;
}

fs::path Machine::locate(const fs::path& path) const { return root_ / path.relative_path(); }

bool Machine::has(const fs::path& path) const {
  std::error_code ignored;
  return fs::exists(locate(path), ignored);
}

std::optional<std::string> Machine::attribute(const fs::path& path) const {
  try {
    return std::string{trim(read_file(locate(path), limits::tool_output_bytes))};
  } catch (const Error&) {
    return std::nullopt;  // Drivers also list attributes that fail when read.
  }
}

void Machine::complete(Device& device) const {
  struct stat node{};
  if (device.major < 0 && !device.path.empty() && ::stat(locate(device.path).c_str(), &node) == 0 &&
      (S_ISCHR(node.st_mode) || S_ISBLK(node.st_mode))) {
    device.major = static_cast<int>(major(node.st_rdev));
    device.minor = static_cast<int>(minor(node.st_rdev));
  }
  if (device.numa_node < 0 && !device.pci_bus_id.empty()) {
    const auto numa =
        attribute(fmt::format("/sys/bus/pci/devices/{}/numa_node", device.pci_bus_id));
    device.numa_node = to_number<int>(numa.value_or("")).value_or(-1);
  }
}

Health Machine::check_nodes(const Device& device) const {
  for (const auto& node : own_nodes(device)) {
    if (!has(node)) return {false, fmt::format("{} does not exist", printable(node))};
  }
  return {};
}

std::vector<Mount> Machine::nodes_for(const Device& device, std::vector<std::string> shared) const {
  auto paths = own_nodes(device);
  std::ranges::move(shared, std::back_inserter(paths));
  std::vector<Mount> nodes;
  for (const auto& path : paths) {
    if (has(path)) nodes.push_back({.host_path = path, .task_path = path});
  }
  return nodes;
}

}  // namespace heddle::plugins
