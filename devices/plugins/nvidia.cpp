#include "devices/plugins/nvidia.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "devices/plugins/scan.hpp"
#include "protocol/model/amounts.hpp"

namespace heddle::plugins {
namespace {

constexpr const char* mig_minors_file = "/proc/driver/nvidia-caps/mig-minors";

std::string node_of(const NvidiaGpu& gpu) {
  return gpu.minor < 0 ? "" : fmt::format("/dev/nvidia{}", gpu.minor);
}

/// The node whose opening grants a capability such as "gpu0/gi1/access".
std::string capability_node(std::string_view mig_minors, const std::string& capability) {
  const auto minor = to_number<unsigned>(between(mig_minors, capability + " ", "\n"));
  if (!minor) throw_garbled(mig_minors_file, fmt::format("it lacks {}", capability));
  return fmt::format("/dev/nvidia-caps/nvidia-cap{}", *minor);
}

Health health_of_whole(const NvidiaGpu& gpu) {
  if (!gpu.health.good || !gpu.mig_enabled) return gpu.health;
  return {false, "it is in MIG mode; create its instances or turn MIG off, then restart the agent"};
}

Health health_of_instance(const NvidiaGpu& gpu, const MigInstance& listed) {
  if (!gpu.health.good) return gpu.health;
  const auto now = std::ranges::find_if(gpu.instances, [&](const MigInstance& instance) {
    return instance.uuid == listed.uuid && instance.gpu_instance == listed.gpu_instance &&
           instance.compute_instance == listed.compute_instance;
  });
  if (now != gpu.instances.end()) return now->health;
  return {false, "this MIG instance is gone; restart the agent to find the present ones"};
}

class NvidiaPlugin final : public DevicePlugin {
 public:
  NvidiaPlugin(Machine machine, std::string name, std::unique_ptr<NvidiaSource> source)
      : machine_{std::move(machine)}, name_{std::move(name)}, source_{std::move(source)} {}

  Registration describe() override {
    return {
        .name = name_,
        .type = kind::gpu,
        .env_without_devices = {{"CUDA_VISIBLE_DEVICES", ""}, {"NVIDIA_VISIBLE_DEVICES", "void"}}};
  }

  std::vector<Device> list() override {
    std::vector<Device> devices;
    for (const auto& gpu : source_->survey()) {
      if (gpu.instances.empty()) devices.push_back(offer_whole(gpu));
      for (const auto& instance : gpu.instances) devices.push_back(offer_instance(gpu, instance));
    }
    for (auto& device : devices) {
      machine_.complete(device);
      std::erase_if(device.links, [&](const auto& link) { return !offers_.contains(link.first); });
    }
    return devices;
  }

  RuntimeSpec allocate(const Device& device) override {
    auto shared = offers_.at(device.id).shared_nodes;
    shared.insert(shared.end(), {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools",
                                 "/dev/nvidia-modeset"});
    // By UUID, since indices shift when a cgroup hides the other GPUs.
    return {.env = {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
                    {"CUDA_VISIBLE_DEVICES", device.id},
                    {"NVIDIA_VISIBLE_DEVICES", device.id}},
            .device_nodes = machine_.nodes_for(device, std::move(shared))};
  }

  Health check(const Device& device) override {
    const auto& offer = offers_.at(device.id);
    const auto gpu = source_->examine(offer.gpu_uuid);
    return offer.instance ? health_of_instance(gpu, *offer.instance) : health_of_whole(gpu);
  }

 private:
  struct Offer {
    std::string gpu_uuid;
    std::optional<MigInstance> instance{};
    std::vector<std::string> shared_nodes{};
  };

  Device offer_whole(const NvidiaGpu& gpu) {
    offers_[gpu.uuid] = {.gpu_uuid = gpu.uuid};
    return {.id = gpu.uuid,
            .path = node_of(gpu),
            .pci_bus_id = gpu.pci_bus_id,
            .numa_node = gpu.numa_node,
            .model = gpu.model,
            .memory_mb = gpu.memory_mb,
            .health = health_of_whole(gpu),
            .links = gpu.links};
  }

  Device offer_instance(const NvidiaGpu& gpu, const MigInstance& instance) {
    auto& offer = offers_[instance.uuid] = {.gpu_uuid = gpu.uuid, .instance = instance};
    Device device{.id = instance.uuid,
                  .pci_bus_id = gpu.pci_bus_id,
                  .numa_node = gpu.numa_node,
                  .model = instance.model,
                  .memory_mb = instance.memory_mb,
                  .health = health_of_instance(gpu, instance)};
    for (const auto& sibling : gpu.instances) {
      if (&sibling != &instance) device.links[sibling.uuid] = link_cost::same_board;
    }
    if (gpu.minor < 0) return device;

    // Siblings need the GPU's node too, and may share a GPU instance. Only the last is its own.
    offer.shared_nodes = {node_of(gpu)};
    if (const auto minors = machine_.attribute(mig_minors_file)) {
      const auto parent = fmt::format("gpu{}/gi{}", gpu.minor, instance.gpu_instance);
      offer.shared_nodes.push_back(capability_node(*minors, parent + "/access"));
      device.path = capability_node(
          *minors, fmt::format("{}/ci{}/access", parent, instance.compute_instance));
    }
    return device;
  }

  Machine machine_;
  std::string name_;
  std::unique_ptr<NvidiaSource> source_;
  std::map<std::string, Offer> offers_;  // By device id. Constant after `list`.
};

}  // namespace

std::shared_ptr<DevicePlugin> nvidia_plugin(const Machine& machine, std::string name,
                                            std::unique_ptr<NvidiaSource> source) {
  return std::make_shared<NvidiaPlugin>(machine, std::move(name), std::move(source));
}

}  // namespace heddle::plugins
