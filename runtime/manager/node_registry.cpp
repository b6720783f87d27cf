#include "runtime/manager/node_registry.hpp"

#include <ranges>

#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/node/node_actor.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/host_names.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle {
namespace {

std::string name_is_taken(const std::string& name) {
  return fmt::format("another agent is running as {}; stop it, or choose another --name",
                     quote(name));
}

}  // namespace

void NodeRegistry::recall() {
  std::string refusal;
  for (const auto& [name, record] : store_.nodes()) {
    auto& node = enter(name);
    node.listed = true;
    const auto answer = [&refusal, name = name](const std::string& why) {
      if (!why.empty()) refusal = fmt::format("node {} cannot be restored, since {}", name, why);
    };
    caf::anon_send(node.actor, msg::Recall{record.spec, record.home, record.drain_reason, answer});
  }
  loop_.run_actors();
  if (!refusal.empty()) throw Error{refusal};
}

std::optional<NodeRegistry::Address> NodeRegistry::find(const std::string& name) const {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) return std::nullopt;
  return Address{found->second.id, found->second.actor};
}

bool NodeRegistry::is_lost(const std::string& name) const {
  const auto found = nodes_.find(name);
  if (found == nodes_.end() || !found->second.agent) return true;
  return timing_.timeout && loop_.now() - found->second.last_heard >= limits::silence;
}

NodeRegistry::Node& NodeRegistry::enter(const std::string& name) {
  if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
  const auto id = vacant_ids_.empty() ? static_cast<NodeId>(nodes_.size()) : vacant_ids_.back();
  if (!vacant_ids_.empty()) vacant_ids_.pop_back();
  const auto log_health = [this, name](const NodeCondition& health) {
    if (health.reason.empty())
      return log_.info(fmt::format("node {} is in full service again", name));
    log_.warn(fmt::format("node {} {}: {}", name, health.unhealthy ? "takes no work" : "is failing",
                          health.reason));
  };
  const Address address{id, spawn_node(loop_.actors(), root_, id, timing_.timeout, log_health)};
  return nodes_.emplace(name, Node{address, {loop_, lease()}}).first->second;
}

void NodeRegistry::on_message(Session& agent, wire::Envelope message) {
  const auto found = by_agent_.find(&agent);
  if (auto* const join = std::get_if<wire::Join>(&message.body)) {
    if (found != by_agent_.end()) throw Error{"this agent has joined already"};
    check_name("state folder", join->home);
    join->node = validate(std::move(join->node));
    return on_claim({agent.shared_from_this(), std::move(*join), agent.reply_to(message.call)});
  }

  const auto for_node = [&](auto handle) {
    // What a rival says while it waits, it will say again once it has joined.
    if (found != by_agent_.end()) handle(found->second->second);
  };
  const auto forward = [&](auto& notice) {
    for_node([&](Node& node) { caf::anon_send(node.actor, std::move(notice)); });
  };
  const auto answer_read = [&](auto& answer) {
    for_node([&](Node& node) { node.output.on_answer(message.call, std::move(answer)); });
  };
  std::visit(
      Overloaded{
          [&](wire::Heartbeat& beat) { for_node([&](Node& node) { on_heartbeat(node, beat); }); },
          [&](wire::Done&) { for_node([&](Node& node) { on_sign_of_life(node, message.call); }); },
          [&](wire::Ended& ended) { forward(ended); },
          [&](wire::DeviceReport& report) { forward(report); },
          [&](wire::DeviceAdvice& advice) { forward(advice); },
          [&](wire::FreePort& port) { forward(port); },
          [&](wire::ContainerPort& said) {
            for_node([&](Node& node) { node.container_port = said.port; });
          },
          [&](wire::StartContainer& start) {
            for_node(
                [&](Node&) { start_container(agent, found->second->first, std::move(start)); });
          },
          [&](wire::Output& output) { answer_read(output); },
          [&](channel::Answer& answer) { answer_read(answer); },
          [&](TaskStats& stats) {
            for_node([&](Node&) {
              if (store_.note(stats, found->second->first)) on_stats_(stats);
            });
          },
          [&](wire::Failure& failure) { answer_read(failure); },
          [](auto&) {
            throw Error{"this credential file is for agents only; use a user's, or admin.cluster"};
          }},
      message.body);
}

void NodeRegistry::on_closed(Session& agent, const std::string& why) {
  const auto entry = by_agent_.extract(&agent);
  if (!entry) return;
  auto& [name, node] = *entry.mapped();
  log_.warn(fmt::format("node {} has disconnected: {}", name, why));
  node.agent.reset();
  caf::anon_send(node.actor, msg::Disconnect{});
  node.unsent.clear();
  node.output.on_away();
  if (auto rival = std::exchange(node.rival, {})) {
    node.rival_deadline = {};
    on_claim(std::move(*rival));
  }
}

void NodeRegistry::on_claim(Claim claim) {
  const auto& name = claim.join.node.name;
  auto& node = enter(name);
  if (node.leaving) return claim.agent->hang_up("the node is being forgotten");
  if (!node.agent) return admit(node, std::move(claim));
  if (node.rival) node.rival->agent->hang_up("a later agent wants its name");

  // The same agent has given up its old connection. Another must outlast the one that is there.
  const auto wait =
      claim.join.instance == node.instance ? std::chrono::seconds{0} : limits::silence;
  // A heartbeat would prove nothing, since it may have been long on its way.
  if (wait.count() > 0) node.agent->send({claim.agent->number(), wire::Heartbeat{}});
  node.rival = std::move(claim);
  node.rival_deadline =
      loop_.after(wait, [&node] { node.agent->close("another connection has taken its place"); });
}

void NodeRegistry::admit(Node& node, Claim claim) {
  if (!claim.agent->is_open()) return;
  node.agent = claim.agent;
  node.instance = claim.join.instance;
  node.last_heard = loop_.now();
  by_agent_[claim.agent.get()] = nodes_.find(claim.join.node.name);

  const std::weak_ptr agent = claim.agent;
  const stored::Node record{claim.join.node, claim.join.home};
  caf::anon_send(
      node.actor,
      msg::Connect{std::move(claim.join), std::bind_front(&NodeRegistry::deliver, this, agent),
                   std::bind_front(&NodeRegistry::on_verdict, this, agent, claim.reply, record)});
}

void NodeRegistry::on_verdict(const std::weak_ptr<Session>& agent, const Reply& reply,
                              stored::Node record, const std::string& refusal) {
  const auto name = record.spec.name;
  const auto entry = nodes_.find(name);
  if (entry == nodes_.end()) return;
  // The root has it even if its agent has gone since, and may give it tasks.
  if (refusal.empty()) {
    if (std::exchange(entry->second.listed, true))
      record.drain_reason = store_.nodes().at(name).drain_reason;
    store_.put_node(std::move(record));
  }

  auto* const node = served_by(agent);
  if (node == nullptr) return;
  if (refusal.empty()) {
    log_.info(fmt::format("node {} has joined", name));
    reply(wire::Joined{
        timing_.heartbeat_period,
        gateway_.terms_for ? gateway_.terms_for(store_.nodes().at(name).spec) : wire::YarnTerms{}});
    return node->output.on_joined(node->agent);
  }
  reply.refuse(refusal);
  if (!node->listed) remove(name, [](const std::string&) {});
  node->agent->close(refusal);
}

// What a crash could make untrue waits for the disk: that an attempt exists, and that its outcome
// is safe. A stop does not, so that `cancel` works when the disk is full.
void NodeRegistry::deliver(const std::weak_ptr<Session>& agent, wire::Body body) {
  auto* const node = served_by(agent);
  if (node == nullptr) return;
  const auto launch = [&](Launch& order) {
    node->unsent.insert(order.key);
    order.attached = attachments_.note_node(order.key.job, by_agent_.at(node->agent.get())->first);
    store_.when_committed([this, agent, order = std::move(order)]() mutable {
      auto* const still = served_by(agent);
      if (still && still->unsent.erase(order.key) > 0)
        still->agent->send({.body = std::move(order)});
    });
  };
  const auto send_when_committed = [&](auto order) {
    store_.when_committed([agent, order] {
      if (const auto session = agent.lock()) session->send({.body = order});
    });
  };
  const auto acknowledge = [&](wire::Acknowledge& receipt) {
    // Otherwise its end is on its way, with a receipt of its own.
    if (!store_.is_running(receipt.key)) send_when_committed(receipt);
  };
  // It must not overtake its launch.
  const auto retime = [&](Retime& order) { send_when_committed(order); };
  const auto stop = [&](wire::Stop& order) {
    node->unsent.erase(order.key);
    node->agent->send({.body = order});
  };
  // An attempt that has yet to be launched has no work to save, and its agent need never know.
  const auto preempt = [&](auto& order) {
    if (node->unsent.erase(order.key) == 0) return node->agent->send({.body = std::move(order)});
    caf::anon_send(node->actor, wire::Ended{order.key, evicted(std::move(order.reason))});
  };
  std::visit(Overloaded{launch, acknowledge, retime, stop, [&](Notice& notice) { preempt(notice); },
                        [&](Eviction& eviction) { preempt(eviction); },
                        [&](wire::Failure& failure) { node->agent->close(failure.message); },
                        [&](auto& notice) { node->agent->send({.body = std::move(notice)}); }},
             body);
}

std::uint16_t NodeRegistry::container_port(const std::string& name) const {
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? 0 : found->second.container_port;
}

void NodeRegistry::start_container(Session& agent, const std::string& name,
                                   wire::StartContainer start) const {
  const auto answer = [agent = agent.weak_from_this(),
                       ticket = start.ticket](const std::string& refusal) {
    if (const auto session = agent.lock())
      session->send({.body = wire::ContainerStarted{ticket, refusal}});
  };
  if (!gateway_.start_container) return answer("the manager runs without --yarn");
  gateway_.start_container(name, std::move(start), answer);
}

void NodeRegistry::on_heartbeat(Node& node, const wire::Heartbeat& heartbeat) {
  node.last_heard = loop_.now();
  caf::anon_send(node.actor,
                 msg::Heartbeat{heartbeat.sent, heartbeat.trouble.substr(0, limits::path_bytes)});
}

void NodeRegistry::on_sign_of_life(Node& node, std::uint64_t call) {
  if (!node.rival || node.rival->agent->number() != call) return;
  node.rival->reply.refuse(name_is_taken(node.rival->join.node.name));
  node.rival.reset();
  node.rival_deadline = {};
}

std::string NodeRegistry::node_meant_by(const std::string& host) const {
  if (nodes_.contains(host)) return host;
  const auto names = HostNames::of(std::views::keys(nodes_));
  if (const auto doubt = names.ambiguity(host)) throw Error{*doubt + "; write the full name"};
  return names.find(host).value_or(host);
}

void NodeRegistry::drain(const std::string& host, bool draining, std::string reason) {
  const auto name = node_meant_by(host);
  if (reason.size() > limits::name_bytes) {
    throw Error{fmt::format("a reason may take at most {} bytes", limits::name_bytes)};
  }
  caf::anon_send(named(name).actor, msg::Drain{draining, reason});
  auto record = store_.nodes().at(name);
  record.drain_reason = draining ? std::optional{std::move(reason)} : std::nullopt;
  store_.put_node(std::move(record));
  log_.info(fmt::format("node {} {}", name, draining ? "is draining" : "has resumed"));
}

void NodeRegistry::forget(const std::string& host, msg::Answer answer) {
  const auto name = node_meant_by(host);
  const auto& node = named(name);
  if (node.agent && loop_.now() - node.last_heard < limits::silence) {
    throw Error{fmt::format("node {} is not lost; drain it, or stop its agent first", name)};
  }
  remove(name, [this, name, answer = std::move(answer)](const std::string& refusal) {
    if (!refusal.empty()) return answer(fmt::format("node {} {}", name, refusal));
    log_.warn(fmt::format("node {} is forgotten", name));
    answer({});
  });
}

// The name and the id are free only once the actor has told the root.
void NodeRegistry::remove(const std::string& name, msg::Answer answer) {
  const auto conclude = [this, name, answer = std::move(answer)](const std::string& refusal) {
    auto& node = nodes_.at(name);
    if (refusal.empty()) {
      if (node.agent) node.agent->close("the node has been forgotten");
      node.output.refuse_all();
      vacant_ids_.push_back(node.id);
      nodes_.erase(name);
      store_.erase_node(name);
    } else {
      node.leaving = false;
    }
    answer(refusal);
  };
  auto& node = nodes_.at(name);
  node.leaving = true;
  caf::anon_send(node.actor, msg::Forget{conclude});
}

void NodeRegistry::read_output(wire::ReadOutput read, Reply reply) {
  const auto found = nodes_.find(read.node);
  if (found == nodes_.end()) throw not_connected(read.node);
  found->second.output.read(std::move(read), std::move(reply));
}

void NodeRegistry::attach(JobId job, const Reply& client) {
  const auto record = store_.jobs().find(job);
  if (record == store_.jobs().end() || !attachments_.attach(job, client)) return;
  for (const auto& each : record->second.history().attempts)
    attachments_.note_node(job, each.attempt.status.node);
}

void NodeRegistry::remind(const std::string& name, JobId attached) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end() || !found->second.agent || found->second.agent->version() < 2) return;
  found->second.agent->send({.body = wire::Attached{store_.epoch(), attached}});
}

void NodeRegistry::pass_on(const std::string& name, channel::Call call, Reply reply) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) throw not_connected(name);
  found->second.output.pass_on(name, std::move(call), std::move(reply));
}

void NodeRegistry::acknowledge(const std::string& name, const AttemptKey& key) {
  const auto found = nodes_.find(name);
  if (found == nodes_.end() || !found->second.agent) return;
  found->second.agent->send({.body = wire::Acknowledge{key}});
}

NodeRegistry::Node* NodeRegistry::served_by(const std::weak_ptr<Session>& agent) {
  const auto found = by_agent_.find(agent.lock().get());
  return found == by_agent_.end() ? nullptr : &found->second->second;
}

NodeRegistry::Node& NodeRegistry::named(const std::string& name) {
  const auto found = nodes_.find(name);
  if (found != nodes_.end() && found->second.listed && !found->second.leaving) return found->second;

  const auto keys = std::views::keys(nodes_);
  const auto guess = nearest(name, std::vector<std::string>{keys.begin(), keys.end()});
  throw Error{fmt::format(
      "there is no node {}; {}", quote(name),
      guess ? fmt::format("did you mean {}?", quote(*guess)) : "`heddle nodes` lists them")};
}

}  // namespace heddle
