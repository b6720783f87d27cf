#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "actors/device/lifecycle.hpp"
#include "actors/interfaces.hpp"

namespace heddle {

namespace device {

using heddle::is_local_message;  // NOLINT(misc-unused-using-decls): found by argument.

struct Deadline {};
struct Review {};

/// Runs `work` where it may block, and then `done`.
using OffLoop = std::function<void(std::function<void()> work, std::function<void()> done)>;

struct Setting {
  std::shared_ptr<DevicePlugin> plugin;
  Device device;
  std::chrono::milliseconds deadline{0};
  OffLoop off_loop;
  FetchBitstream fetch_bitstream;
  std::function<void(Event)> tell;  ///< Called on the actor's thread.
};

}  // namespace device

using DeviceHandle =
    Accepts<device::Acquire, device::Release, PluginResult, device::Deadline, device::Review>;

DeviceHandle spawn_device(caf::actor_system& system, Lifecycle lifecycle, device::Setting setting);

}  // namespace heddle
