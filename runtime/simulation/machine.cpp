#include "runtime/simulation/machine.hpp"

namespace heddle {

Machine::Machine(Loop& loop, Setup setup, Door door)
    : loop_{loop},
      setup_{std::move(setup)},
      door_{std::move(door)},
      cable_{loop},
      launcher_{loop, setup_.scripts} {}

void Machine::start_agent(std::uint64_t instance) {
  stop_agent();
  const auto dial = [this](const auto& connected, const auto& failed) {
    if (cable_.is_cut()) return failed(Error{"No route to host", Error::Kind::unreachable});
    auto [near, far] = cable_.connect();
    door_.accept(std::move(far));
    connected(std::move(near));
  };
  AgentSetup setup{.node = setup_.node,
                   .instance = instance,
                   .devices = {.deadline = setup_.plugin_deadline},
                   .route = {.dial = dial, .token = [this] { return door_.token; }},
                   .on_refused = [this](const Error& error) { refusal_ = error; }};
  for (const auto& plugin : setup_.plugins) {
    setup.devices.inventories.push_back(take_inventory(plugin));
  }
  agent_.emplace(loop_, launcher_, std::move(setup));
}

void Machine::stop_agent() {
  launcher_.close();
  agent_.reset();
  refusal_.reset();
}

void Machine::crash() {
  stop_agent();
  launcher_.wipe();
}

void Machine::heartbeat() {
  if (agent_) agent_->heartbeat();
}

}  // namespace heddle
