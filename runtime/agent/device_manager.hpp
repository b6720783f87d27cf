#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "actors/device/lifecycle.hpp"
#include "runtime/agent/inventory.hpp"
#include "runtime/agent/keeper/launcher.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle {

wire::DeviceReport first_report(const Registration& plugin, const Device& device);

/// A node's device actors, and the latest that each has reported.
class DeviceManager {
 public:
  using Tell = std::function<void(const std::string& device, device::Event)>;

  struct Setup {
    std::vector<Inventory> inventories;
    std::chrono::milliseconds deadline{0};  ///< For each call to a plugin.
    FetchBitstream fetch_bitstream = bitstream_by_name;
  };

  /// Where the actors run, and the way from them to the bay's owner.
  struct Host {
    caf::actor_system& system;
    std::function<void(Loop::Task work, Loop::Task done)> off_loop;
    std::function<void(Loop::Task)> to_owner;  ///< Must run nothing once the bay has gone.
    Loop::Task await_exits;
  };

  /// The attempts in `held` that still run keep their devices.
  DeviceManager(const Host& host, const Setup& setup, std::span<const Launcher::Held> held,
                Tell tell);
  DeviceManager(Loop& loop, const Setup& setup, std::span<const Launcher::Held> held, Tell tell);
  ~DeviceManager();

  const std::vector<wire::DeviceReport>& reports() const { return reports_; }
  /// Whether each has been scrubbed since its last task, unless it is unhealthy.
  bool are_clean() const;
  bool has(const std::string& device) const { return places_.contains(device); }

  void acquire(const std::string& device, device::Acquire request);
  void release(const std::string& device, device::Release release);

 private:
  struct Actors;

  void hear(std::size_t place, device::Event event);

  Loop::Task await_exits_;
  Tell tell_;
  std::vector<wire::DeviceReport> reports_;
  std::map<std::string, std::size_t> places_;
  std::unique_ptr<Actors> actors_;
};

}  // namespace heddle
