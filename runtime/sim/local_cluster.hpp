#pragma once

#include <map>
#include <memory>

#include "actors/application/job_supervisor.hpp"
#include "actors/node/node_actor.hpp"
#include "actors/queue/queue_actor.hpp"
#include "runtime/agent/local_agent.hpp"
#include "runtime/base/loop/virtual_loop.hpp"

namespace heddle {

/// Sends what `ask` makes of a handle for the answer, and settles the loop to get that.
template <class Answer>
Answer await_answer(VirtualLoop& loop, ActorContext& actors, auto ask) {
  std::optional<Answer> answer;
  const Inbox inbox{actors};
  ask(inbox.once<Answer>([&answer](Answer given) { answer = std::move(given); }));
  loop.settle();
  return std::move(answer).value();
}

/// The scheduler's actors in virtual time, with local agents, and no wire or store. Calls that wait
/// settle the loop, and throw `Error` if they are refused.
class LocalCluster {
 public:
  struct Listener {
    std::function<void(JobUpdate&&)> on_update = [](const JobUpdate&) {};
    std::function<void(LocalAgent&, const Launch&)> on_start;
    std::function<void(const Notice&)> on_notice;
    std::function<void(const AttemptKey&, const std::string&)> on_taken_back;
    /// Hears what the queues tell the applications of `submit_application`.
    std::function<void(msg::News&&)> on_news;
  };

  LocalCluster(Config config, Initiative initiative, Listener listener);
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  VirtualLoop& loop() { return loop_; }
  JobSupervisor& supervisor() { return supervisor_; }
  const QueueHandle& queues() const { return queues_; }

  /// Sends the queue actor what `make` makes of a handle for the answer.
  template <class Answer>
  Answer ask(auto make) {
    return await_answer<Answer>(loop_, actors_,
                                [&](const auto& reply) { queues_.send(make(reply)); });
  }

  void add_nodes(std::vector<wire::NodeSpec> nodes);
  void remove_node(const std::string& name);
  LocalAgent& agent(const std::string& name);

  // For one who plays the unmanaged masters of YARN applications.

  JobSummary submit_application(Submission submission);
  void call(JobId application, OwnerRequest request);

 private:
  Listener listener_;
  VirtualLoop loop_{std::nullopt};
  ActorContext actors_{loop_.actors()};
  Inbox inbox_{actors_};
  Handle<msg::News> news_{inbox_.each(listener_.on_news)};
  QueueHandle queues_;
  JobSupervisor supervisor_;
  NodeIds ids_;
  std::map<std::string, std::unique_ptr<LocalAgent>> agents_;
};

/// The value, or else throws the refusal.
template <class Value>
Value value_of(Result<Value> result) {
  if (result.refusal) throw error_of(*result.refusal);
  return std::move(result.value);
}

}  // namespace heddle
