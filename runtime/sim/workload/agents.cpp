#include "runtime/sim/workload/agents.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/node/node_actor.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle::workload {
namespace {

constexpr std::uint32_t gang_port = 29500;

/// The scheduler matches a part of a name, and an A10 must not pass for an A100.
std::string bracketed(std::string_view model) { return fmt::format("[{}]", model); }

wire::NodeSpec spec_of(const Node& node) {
  wire::NodeSpec spec{.name = node.name, .rack = node.rack};
  spec.resources = {{kind::cpus, node.cpus}, {kind::memory, static_cast<double>(node.memory_mb)}};
  for (int index = 0; index < node.gpus; ++index) {
    spec.devices.push_back({.id = std::to_string(index),
                            .type = kind::gpu,
                            .model = bracketed(node.gpu_model),
                            .simulated = true,
                            .state = DeviceState::free});
  }
  return validate(std::move(spec));
}

}  // namespace

std::string wish_for(std::span<const std::string> models) {
  std::set<std::string> distinct;
  for (const auto& model : models) distinct.insert(bracketed(model));
  return fmt::format("{}", fmt::join(distinct, "|"));
}

std::string with_plain_models(std::string message, const std::set<std::string>& models) {
  for (const auto& model : models) {
    const auto plain = printable(model);
    boost::replace_all(message, bracketed(plain), plain);
    boost::replace_all(message, bracketed(to_lower(plain)), plain);
  }
  return message;
}

void Agents::join(const QueueHandle& root, std::span<const Node> nodes) {
  std::vector<wire::NodeSpec> specs;
  for (const auto& node : nodes) specs.push_back(spec_of(node));

  std::string refusal;
  for (auto& spec : specs) {
    const auto id = static_cast<NodeId>(nodes_.size());
    const auto answer = [&refusal, &name = nodes[id].name](const std::string& why) {
      if (!why.empty()) refusal = fmt::format("the node {} is refused: {}", quote(name), why);
    };
    // With no timeout, a node that sends no heartbeats is still there.
    nodes_.push_back(spawn_node(loop_.actors(), root, id, std::nullopt));
    caf::anon_send(nodes_.back(),
                   msg::Connect{{.node = std::move(spec)},
                                [this, id](const wire::Body& body) { hear(id, body); },
                                answer});
  }
  loop_.settle();
  if (!refusal.empty()) throw Error{refusal};
}

void Agents::send_heartbeat(NodeId node) const { caf::anon_send(nodes_[node], msg::Heartbeat{}); }

void Agents::hear(NodeId node, const wire::Body& body) {
  std::visit(Overloaded{[&](const Launch& order) { launch(node, order); },
                        [&](const Notice& notice) { hear(notice); },
                        [&](const wire::Stop& stop) {
                          end(stop.key, Outcome{State::cancelled, exit_code::cancelled});
                        },
                        [&](const Eviction& eviction) {
                          end(eviction.key,
                              Outcome{State::preempted, exit_code::cancelled, eviction.reason});
                        },
                        [&](const wire::FindPort& find) {
                          caf::anon_send(nodes_[node], wire::FreePort{find.key, gang_port});
                        },
                        [](const auto&) {}},
             body);
}

void Agents::launch(NodeId node, const Launch& launch) {
  auto& process = processes_[launch.key] = {.node = node, .outcome = {State::succeeded, 0}};
  auto runs_for = run_time_(launch.key);
  if (!runs_for) return;
  if (launch.time_limit > Span{0} && *runs_for > launch.time_limit) {
    runs_for = launch.time_limit;
    process.outcome = {State::timed_out, exit_code::timed_out};
  }
  process.ends = loop_.now() + *runs_for;
  const auto ending = endings_.emplace(process.ends, launch.key).first;
  if (ending == endings_.begin()) set_alarm();
}

// As on a real node, a task that ends within its grace period counts as preempted.
void Agents::hear(const Notice& notice) {
  const auto found = processes_.find(notice.key);
  if (found != processes_.end() && found->second.ends <= loop_.now() + notice.grace)
    found->second.outcome = {State::preempted, 0, notice.reason};
}

void Agents::end(const AttemptKey& key, const std::optional<Outcome>& outcome) {
  const auto entry = processes_.extract(key);
  if (!entry) return;
  const auto& process = entry.mapped();
  endings_.erase({process.ends, key});
  caf::anon_send(nodes_[process.node], wire::Ended{key, outcome.value_or(process.outcome)});
}

// Together, so that the scheduler does not give a gang's nodes away one at a time.
void Agents::end_those_due() {
  while (!endings_.empty() && endings_.begin()->first <= loop_.now())
    end(AttemptKey{endings_.begin()->second});
  if (!endings_.empty()) set_alarm();
}

void Agents::set_alarm() {
  alarm_ = loop_.after(endings_.begin()->first - loop_.now(), [this] { end_those_due(); });
}

}  // namespace heddle::workload
