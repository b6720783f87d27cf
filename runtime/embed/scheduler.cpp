#include "heddle/scheduler.hpp"

#include <cstdio>
#include <mutex>
#include <set>

#include <caf/actor_cast.hpp>
#include <fmt/format.h>

#include "devices/simulated_plugin.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/load.hpp"
#include "runtime/embed/broker_actor.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle::embedded {
namespace {

LoadedConfig config_of(const Scheduler::Options& options) {
  if (options.toml.empty()) return load_config(options.files);
  if (!options.files.empty()) throw Error{"give toml or files, not both", Error::Kind::usage};
  return config_from_toml(options.toml, "the configuration");
}

void to_stderr(const std::string& warning) {
  fmt::print(stderr, "heddle: warning: {}\n", printable(warning));
}

DeviceManager::Setup devices_of(const Scheduler::Node& node) {
  if (node.gpus > limits::devices_per_node)
    throw Error{fmt::format("a node may have at most {} devices", limits::devices_per_node)};
  auto plugins = node.plugins;
  if (node.gpus > 0) plugins.push_back(std::make_shared<SimulatedPlugin>(kind::gpu, node.gpus));
  return {take_inventories(plugins, node.plugin_deadline), node.plugin_deadline};
}

wire::NodeSpec spec_of(const std::string& name, const Scheduler::Node& node,
                       const DeviceManager::Setup& setup) {
  wire::NodeSpec spec{
      .name = name, .rack = node.rack, .label = node.label, .resources = node.resources};
  spec.resources[kind::cpus] = node.cpus;
  spec.resources[kind::memory] = static_cast<double>(node.memory_mb);
  for (const auto& [plugin, registration, devices] : setup.inventories) {
    for (const auto& device : devices) spec.devices.push_back(first_report(registration, device));
  }
  return validate(std::move(spec));
}

}  // namespace

struct Scheduler::Parts {
  explicit Parts(heddle::Handle<Command> handle) : broker{std::move(handle)} {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { broker.send(Close{}); }

  heddle::Handle<Command> broker;
  std::mutex mutex;
  std::set<std::string> nodes;
};

Scheduler::Scheduler(caf::actor_system& system) : Scheduler{system, Options{}} {}

Scheduler::Scheduler(caf::actor_system& system, const Options& options) {
  auto [config, warnings] = config_of(options);
  const auto warn = options.on_warning ? options.on_warning : to_stderr;
  for (const auto& warning : warnings) warn(warning);
  parts_ = std::make_unique<Parts>(spawn_broker(system, std::move(config), warn));
}

Scheduler::Scheduler(Scheduler&& other) noexcept = default;
Scheduler& Scheduler::operator=(Scheduler&& other) noexcept = default;
Scheduler::~Scheduler() = default;

Scheduler::Handle Scheduler::handle() const {
  return caf::actor_cast<Handle>(parts_->broker.actor());
}

void Scheduler::add_node(const std::string& name, const Node& node) {
  const auto devices = devices_of(node);
  const auto spec = spec_of(name, node, devices);
  const std::scoped_lock lock{parts_->mutex};
  if (!parts_->nodes.insert(name).second)
    throw Error{fmt::format("there is a node {} already; remove it first", quote(name))};
  parts_->broker.send(AddNode{spec, devices.inventories, devices.deadline});
}

void Scheduler::remove_node(const std::string& name) {
  const std::scoped_lock lock{parts_->mutex};
  if (parts_->nodes.erase(name) == 0) throw Error{fmt::format("there is no node {}", quote(name))};
  parts_->broker.send(RemoveNode{name});
}

}  // namespace heddle::embedded
