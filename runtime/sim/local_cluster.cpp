#include "runtime/sim/local_cluster.hpp"

#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle {

LocalCluster::LocalCluster(Config config, Initiative initiative, Listener listener)
    : listener_{std::move(listener)},
      queues_{spawn_queues(actors_, std::move(config), initiative)},
      supervisor_{actors_, queues_, /*epoch=*/1, {listener_.on_update}} {}

LocalCluster::~LocalCluster() { queues_.stop(); }

void LocalCluster::add_nodes(std::vector<wire::NodeSpec> nodes) {
  constexpr std::uint16_t gang_port = 29500;
  for (auto& spec : nodes) spec = validate(std::move(spec));

  std::optional<Error> refused;
  const Inbox inbox{actors_};
  for (auto& spec : nodes) {
    const auto name = spec.name;
    auto& agent = agents_[name];
    if (agent) throw Error{fmt::format("there is already a node {}", quote(name))};
    const auto joined = inbox.once<Result<>>([&refused, name](const Result<>& result) {
      if (!result.refusal) return;
      refused =
          Error{fmt::format("the node {} is refused: {}", quote(name), result.refusal->message)};
    });
    const auto on_start = [this, &agent](const Launch& launch) {
      listener_.on_start(*agent, launch);
    };
    agent = std::make_unique<LocalAgent>(
        actors_,
        LocalAgent::Setup{.queues = queues_,
                          .id = ids_.take(),
                          .spec = std::move(spec),
                          .free_port = [] { return gang_port; }},
        LocalAgent::Listener{on_start, listener_.on_notice, listener_.on_taken_back}, joined);
  }
  loop_.settle();
  if (refused) throw Error{*refused};
}

void LocalCluster::remove_node(const std::string& name) {
  ids_.give_back(agent(name).id());
  agent(name).leave([] {}, [] {});
  loop_.settle();
  agents_.erase(name);
}

LocalAgent& LocalCluster::agent(const std::string& name) {
  if (const auto found = agents_.find(name); found != agents_.end()) return *found->second;
  throw Error{fmt::format("there is no node {}", quote(name))};
}

JobSummary LocalCluster::submit_application(Submission submission) {
  submission.job = std::make_shared<const JobSpec>();
  Result<JobSupervisor::Accepted> result;
  supervisor_.submit({std::move(submission), MasterState{.unmanaged = true}, news_},
                     [&result](auto given) { result = std::move(given); });
  loop_.settle();
  const auto accepted = value_of(std::move(result));
  supervisor_.begin(accepted.id);
  return accepted.first.value().standing.summary;
}

void LocalCluster::call(JobId application, OwnerRequest request) {
  Result<Delivery> result;
  supervisor_.call(application, std::nullopt, std::move(request),
                   [&result](Result<Delivery> given) { result = std::move(given); });
  loop_.settle();
  if (value_of(std::move(result)).superseded) throw Error{"the application has finished"};
}

}  // namespace heddle
