#include "runtime/agent/device_environment.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

using DeviceNode = Launcher::DeviceNode;

std::optional<DeviceNode> node_at(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)) return std::nullopt;
  return DeviceNode{S_ISBLK(status.st_mode), major(status.st_rdev), minor(status.st_rdev)};
}

std::vector<DeviceNode> nodes_of(const Device& device) {
  std::vector<DeviceNode> nodes;
  if (const auto node = node_at(device.path)) {
    nodes.push_back(*node);
  } else if (device.major >= 0 && device.minor >= 0) {
    // Some drivers make the file only at first use.
    nodes.push_back({.major = static_cast<std::uint32_t>(device.major),
                     .minor = static_cast<std::uint32_t>(device.minor)});
  }
  for (const auto& path : device.other_paths) {
    if (const auto node = node_at(path)) nodes.push_back(*node);
  }
  return nodes;
}

// Tasks share the node's file system, so a path can only be had where it already is.
void check_in_place(const std::string& device, std::string_view what, const Mount& mount) {
  if (!mount.task_path.empty() && mount.task_path != mount.host_path) {
    throw Error{fmt::format("device {} needs the {} {} at {}, which takes --image", device, what,
                            quote(mount.host_path), quote(mount.task_path))};
  }
  if (std::error_code unreadable; !std::filesystem::exists(mount.host_path, unreadable)) {
    throw Error{fmt::format("device {} needs the {} {}, which this node lacks", device, what,
                            quote(mount.host_path))};
  }
}

bool is_mounted_read_only(const std::string& path) {
  struct statvfs status{};
  return ::statvfs(path.c_str(), &status) == 0 && (status.f_flag & ST_RDONLY) != 0;
}

[[noreturn]] void refuse_read_only(const std::string& device, std::string_view what,
                                   const Mount& mount) {
  throw Error{fmt::format("device {} needs the {} {} to be read-only, which takes --image", device,
                          what, quote(mount.host_path))};
}

void check_applicable(const std::string& device, const RuntimeSpec& spec) {
  if (!spec.runtime.empty()) {
    throw Error{fmt::format("device {} needs the container runtime {}, which takes --image", device,
                            quote(spec.runtime))};
  }
  for (const auto& node : spec.device_nodes) {
    check_in_place(device, "device node", node);
    if (node.read_only) refuse_read_only(device, "device node", node);
  }
  for (const auto& mount : spec.mounts) {
    check_in_place(device, "mount", mount);
    if (mount.read_only && !is_mounted_read_only(mount.host_path))
      refuse_read_only(device, "mount", mount);
  }
}

/// Devices often share some, such as a driver's control node.
void add_bind_mounts(const std::vector<Mount>& mounts, std::vector<BindMount>& bind_mounts) {
  for (const auto& [source, wanted, read_only] : mounts) {
    const auto& target = wanted.empty() ? source : wanted;
    const auto is_same = [&](const BindMount& other) {
      return other.source == source && other.target == target;
    };
    if (std::ranges::none_of(bind_mounts, is_same))
      bind_mounts.push_back({source, target, read_only});
  }
}

void pass_in(const std::string& device, const RuntimeSpec& spec, ContainerSpec& container_spec) {
  if (!spec.runtime.empty() && !container_spec.runtime.empty() &&
      spec.runtime != container_spec.runtime) {
    throw Error{
        fmt::format("device {} needs the container runtime {}, and another of the task's needs {}",
                    device, quote(spec.runtime), quote(container_spec.runtime))};
  }
  if (!spec.runtime.empty()) container_spec.runtime = spec.runtime;
  add_bind_mounts(spec.device_nodes, container_spec.device_nodes);
  add_bind_mounts(spec.mounts, container_spec.mounts);
}

}  // namespace

DeviceEnvironment::DeviceEnvironment(std::span<const Inventory> inventories, bool isolates)
    : isolates_{isolates} {
  // First, so that a plugin's own settings hold. A machine may have GPUs that no plugin lists.
  hiding_.push_back({.env = {{"CUDA_VISIBLE_DEVICES", ""},
                             {"NVIDIA_VISIBLE_DEVICES", "void"},
                             {"ROCR_VISIBLE_DEVICES", ""}}});
  for (const auto& [plugin, registration, devices] : inventories) {
    auto& hiding = hiding_.emplace_back(Hiding{.env = registration.env_without_devices});
    for (const auto& device : devices) {
      hiding.devices.insert(device.id);
      if (registration.type == kind::gpu) hiding_.front().devices.insert(device.id);
      nodes_by_device_[device.id] = nodes_of(device);
      plugin_by_device_[device.id] = registration.name;
    }
  }
}

void DeviceEnvironment::apply_to(Launch& launch, const Specs& specs) const {
  for (const auto& [env, devices] : hiding_) {
    const auto is_one = [&](const DeviceShare& share) { return devices.contains(share.id); };
    if (std::ranges::any_of(launch.devices, is_one)) continue;
    for (const auto& [name, value] : env) launch.env[name] = value;
  }

  std::map<std::string, std::vector<std::string>> values;
  for (const auto& share : launch.devices) {
    const auto& spec = specs.at(share.id);
    if (launch.container_spec) {
      pass_in(share.id, spec, *launch.container_spec);
      launch.container_spec->devices[plugin_by_device_.at(share.id)].push_back(share.id);
    } else {
      check_applicable(share.id, spec);
    }
    for (const auto& name : spec.unset_env) launch.env.erase(name);
    for (const auto& [name, value] : spec.env) {
      auto& known = values[name];
      if (std::ranges::find(known, value) == known.end()) known.push_back(value);
    }
  }
  for (const auto& [name, each] : values) launch.env[name] = fmt::to_string(fmt::join(each, ","));

  if (!isolates_) return;
  for (const auto& [device, spec] : specs) {
    for (const auto& name : spec.unset_env_if_isolated) launch.env.erase(name);
  }
}

std::vector<DeviceNode> DeviceEnvironment::denied_to(const Launch& launch) const {
  std::set<DeviceNode> denied;
  for (const auto& [device, nodes] : nodes_by_device_) denied.insert(nodes.begin(), nodes.end());
  // Parts of one board share a node, which the holder of any of them needs.
  for (const auto& share : launch.devices) {
    for (const auto& node : nodes_by_device_.at(share.id)) denied.erase(node);
  }
  return {denied.begin(), denied.end()};
}

}  // namespace heddle
