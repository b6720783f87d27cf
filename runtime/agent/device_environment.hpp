#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/agent/inventory.hpp"
#include "runtime/agent/keeper/launcher.hpp"

namespace heddle {

/// Gives a task what its devices need, and keeps it from all the others.
class DeviceEnvironment {
 public:
  using Specs = std::map<std::string, RuntimeSpec>;  ///< By device.

  /// `isolates`: whether the launcher can deny device nodes to a task.
  DeviceEnvironment(std::span<const Inventory> inventories, bool isolates);

  /// Applies the specs whole, or throws `Error` with the part that cannot be applied.
  void apply_to(Launch& launch, const Specs& specs) const;
  std::vector<Launcher::DeviceNode> denied_to(const Launch& launch) const;

 private:
  /// The variables that hide one plugin's devices from a task that holds none of them.
  struct Hiding {
    std::map<std::string, std::string> env;
    std::set<std::string> devices;
  };

  bool isolates_;
  std::vector<Hiding> hiding_;
  std::map<std::string, std::vector<Launcher::DeviceNode>> nodes_by_device_;
  std::map<std::string, std::string> plugin_by_device_;
};

}  // namespace heddle
