#include "runtime/simulation/simulation.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "protocol/text.hpp"
#include "runtime/client/connection.hpp"
#include "runtime/manager/tokens.hpp"
#include "runtime/simulation/simulated_line.hpp"

namespace heddle {
namespace {

constexpr const char* agent_token = "agents";

LoadedConfig load(const TestCluster::Configuration& config) {
  const std::array given{!config.toml.empty(), !config.files.empty(), !config.yarn.empty()};
  if (std::ranges::count(given, true) > 1) {
    throw Error{"give a configuration as only one of toml, files and yarn", Error::Kind::usage};
  }
  if (!config.toml.empty()) return config_from_toml(config.toml, "heddle.toml");
  if (!config.yarn.empty()) return config_from_yarn_settings(config.yarn);
  return load_config(config.files);
}

Log log_to(const std::function<void(const std::string&)>& reader) {
  if (!reader) return {};
  return Log{[reader](Log::Level, const std::string& line) { reader(line); }};
}

}  // namespace

Simulation::Simulation(const TestCluster::Options& options)
    : options_{options},
      loop_{options.seed},
      tokens_{{agent_token, {.role = Role::agent}}},
      to_clients_{loop_, [this](const Frame& frame) {
                    const auto message = wire::decode(frame);
                    if (const auto* forget = std::get_if<wire::Forget>(&message.body))
                      witness_.on_forget(forget->node);
                  }} {
  if (options.record_messages) {
    loop_.observe([this](std::string message) { messages_.push_back(std::move(message)); });
  }
  start_manager({});
}

void Simulation::start_manager(const std::optional<TestCluster::Options>& options) {
  crash_manager();
  if (options) options_ = *options;
  const auto timeout =
      options_.heartbeat_period.count() > 0 ? std::optional{options_.node_timeout} : std::nullopt;
  const ManagerSetup setup{.config = load(options_.config).config,
                           .reread = [this] { return load(options_.config); },
                           .groups_of = [this](const std::string& user) { return groups_[user]; },
                           .offers_follow_events = options_.offers_follow_events,
                           .heartbeat_period = options_.heartbeat_period,
                           .node_timeout = timeout,
                           .log = log_to(options_.on_log)};
  running_ = std::make_unique<Running>(loop_, disk_, setup);
  witness_.on_manager(timeout);
  for (const auto& [token, holder] : tokens_) enrol(token);
  loop_.settle();
}

void Simulation::crash_manager() {
  witness_.on_manager(std::nullopt);
  disk_->cut_short();
  running_.reset();
  loop_.settle();
}

Simulation::Running& Simulation::running() const {
  if (!running_) throw Error{"the manager is down", Error::Kind::unreachable};
  return *running_;
}

void Simulation::enrol(const std::string& token) {
  const auto& holder = tokens_.at(token);
  auto& store = running().store;
  if (find_token(store, token) == nullptr) enrol_token(store, token, holder.user, holder.role);
}

void Simulation::add_machine(const Machine::Setup& setup) {
  const auto& name = setup.node.name;
  const Machine::Door door{std::bind_front(&Simulation::accept, this), agent_token};
  if (machines_.contains(name)) {
    throw Error{fmt::format("there is already a node {}", quote(name))};
  }
  machines_.try_emplace(name, loop_, setup, door, witness_);
  try {
    restart(name);
  } catch (const Error&) {
    machines_.erase(name);
    throw;
  }
}

void Simulation::restart(const std::string& name) {
  auto& restarted = machine(name);
  restarted.start_agent(++agents_started_);
  loop_.settle();
  if (restarted.refusal()) throw Error{*restarted.refusal()};
}

void Simulation::remove_machine(const std::string& name) {
  machine(name).crash();
  loop_.settle();
  client("admin").forget(name);
  machines_.erase(name);
}

std::vector<std::string> Simulation::reload(TestCluster::Configuration config) {
  std::swap(options_.config, config);
  try {
    return client("admin").reload();
  } catch (const Error&) {
    options_.config = std::move(config);  // For the next manager.
    throw;
  }
}

Machine& Simulation::machine(const std::string& name) {
  const auto found = machines_.find(name);
  if (found == machines_.end()) throw Error{fmt::format("there is no node {}", quote(name))};
  return found->second;
}

Client Simulation::client(const std::string& user, const std::vector<std::string>& groups,
                          Role role) {
  const auto token = fmt::format("{} {}", to_string(role), user);
  tokens_[token] = {.user = user, .role = role};
  groups_[user] = groups;
  enrol(token);
  Client client{std::make_unique<Connection>(make_simulated_line(shared_from_this(), token))};
  loop_.settle();
  return client;
}

std::shared_ptr<Link> Simulation::dial_as_client() {
  auto [near, far] = to_clients_.connect();
  accept(std::move(far));
  return near;
}

void Simulation::after(Loop::Clock::duration delay, Loop::Task task) {
  std::erase_if(appointments_, [](const Loop::Timer& timer) { return !timer.is_pending(); });
  appointments_.push_back(loop_.after(delay, std::move(task)));
}

}  // namespace heddle
