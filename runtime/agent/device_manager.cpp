#include "runtime/agent/device_manager.hpp"

#include <caf/send.hpp>

#include "actors/device/device_actor.hpp"
#include "protocol/model/amounts.hpp"

namespace heddle {
namespace {

std::vector<device::Acquire> holders_of(const Device& device,
                                        std::span<const Launcher::Held> held) {
  std::vector<device::Acquire> holders;
  for (const auto& [key, shares, outcome] : held) {
    for (const auto& share : shares) {
      if (!outcome && share.id == device.id) holders.push_back({key, share.thousandths});
    }
  }
  return holders;
}

}  // namespace

wire::DeviceReport first_report(const Registration& plugin, const Device& device) {
  return {.id = device.id,
          .type = plugin.type,
          .model = device.model,
          .simulated = plugin.simulated,
          .memory_mb = device.memory_mb,
          .pci_bus_id = device.pci_bus_id,
          .numa_node = device.numa_node,
          .links = device.links};
}

struct DeviceManager::Actors {
  std::vector<DeviceHandle> handles;
};

DeviceManager::DeviceManager(Loop& loop, const Setup& setup, std::span<const Launcher::Held> held,
                             Tell tell)
    : DeviceManager{Host{loop.actors(), std::bind_front(&Loop::off_loop, &loop),
                         [](const Loop::Task& task) { task(); }, [&loop] { loop.run_actors(); }},
                    setup, held, std::move(tell)} {}

DeviceManager::DeviceManager(const Host& host, const Setup& setup,
                             std::span<const Launcher::Held> held, Tell tell)
    : await_exits_{host.await_exits}, tell_{std::move(tell)}, actors_{std::make_unique<Actors>()} {
  for (const auto& [plugin, registration, devices] : setup.inventories) {
    for (const auto& device : devices) {
      const auto place = places_[device.id] = reports_.size();
      reports_.push_back(first_report(registration, device));
      const auto on_event = [this, place, to_owner = host.to_owner](device::Event event) {
        to_owner(
            [this, place, event = std::move(event)]() mutable { hear(place, std::move(event)); });
      };
      actors_->handles.push_back(
          spawn_device(host.system, {reports_.back(), registration, holders_of(device, held)},
                       {.plugin = plugin,
                        .device = device,
                        .deadline = setup.deadline,
                        .off_loop = host.off_loop,
                        .fetch_bitstream = setup.fetch_bitstream,
                        .tell = on_event}));
    }
  }
}

DeviceManager::~DeviceManager() {
  tell_ = {};
  for (const auto& handle : actors_->handles) {
    caf::anon_send_exit(handle, caf::exit_reason::user_shutdown);
  }
  await_exits_();
}

void DeviceManager::hear(std::size_t place, device::Event event) {
  if (const auto* report = std::get_if<wire::DeviceReport>(&event)) reports_[place] = *report;
  if (tell_) tell_(reports_[place].id, std::move(event));
}

bool DeviceManager::are_clean() const {
  return std::ranges::none_of(reports_, [](const wire::DeviceReport& report) {
    return report.state == DeviceState::preparing || report.state == DeviceState::in_use ||
           report.state == DeviceState::scrubbing;
  });
}

void DeviceManager::acquire(const std::string& device, device::Acquire request) {
  const auto place = places_.at(device);
  if (reports_[place].type != kind::fpga) request.bitstream.clear();
  caf::anon_send(actors_->handles[place], std::move(request));
}

void DeviceManager::release(const std::string& device, device::Release release) {
  caf::anon_send(actors_->handles[places_.at(device)], release);
}

}  // namespace heddle
