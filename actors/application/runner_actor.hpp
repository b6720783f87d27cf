#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "actors/actor.hpp"
#include "actors/application/launch.hpp"
#include "actors/messages.hpp"
#include "protocol/model/job_update.hpp"
#include "protocol/model/overloaded.hpp"

namespace heddle {

/// The base of the application actors whose grants are run on nodes.
template <class Handle, class Policy>
class RunnerActor : public Actor<Handle> {
 public:
  RunnerActor(caf::actor_config& config, QueueHandle root, std::unique_ptr<Policy> job,
              std::function<void(JobUpdate)> record, std::map<AttemptKey, NodeHandle> running)
      : Actor<Handle>{config},
        root_{std::move(root)},
        job_{std::move(job)},
        record_{std::move(record)},
        restored_{std::move(running)} {}

  void on_exit() override { nodes_.clear(); }

 protected:
  const QueueHandle& root() const { return root_; }
  Policy& job() { return *job_; }

  void resume_restored() {
    for (const auto& [key, node] : std::exchange(restored_, {})) {
      nodes_[job_->node_of(key.task)] = node;
      this->send(node, msg::Expect{key, job_->lease(), handle()});
    }
    give_orders();
  }

  void hear(const msg::News& news) {
    auto node = news.nodes.begin();
    for (const auto& event : news.events) {
      if (const auto* grant = std::get_if<Grant>(&event)) nodes_[grant->id.node] = *node++;
      std::visit([this](const auto& what) { this->pass_on(what); }, event);
    }
  }

  void give_orders() {
    for (auto& order : job_->take_orders()) {
      // A restored job may be stopping a task whose node has been forgotten.
      if (const auto node = nodes_.find(order.node); node != nodes_.end())
        give(order, node->second);
    }
    if (auto grants = job_->take_releases(); !grants.empty())
      this->send(root_, msg::Release{std::move(grants)});
  }

  void record() {
    if (std::exchange(finished_, job_->is_over())) return;
    if (finished_) this->send(root_, msg::Finish{job_->id()});
    record_(job_->take_update());
  }

 private:
  JobHandle handle() { return Handle{this}; }

  void pass_on(const auto& event) {
    if constexpr (requires { job_->hear(event); }) job_->hear(event);
  }

  void give(NodeOrder& order, const NodeHandle& node) {
    std::visit(
        Overloaded{
            [&](Launch& launch) { this->send(node, msg::Start{std::move(launch), handle()}); },
            [&](wire::Stop& stop) { this->send(node, msg::Stop{stop.key}); },
            [&](wire::FindPort& find) { this->send(node, msg::FindPort{find.key, handle()}); },
            [&](auto& other) { this->send(node, std::move(other)); }},
        order.what);
  }

  QueueHandle root_;
  std::unique_ptr<Policy> job_;
  std::function<void(JobUpdate)> record_;
  std::map<AttemptKey, NodeHandle> restored_;
  std::map<NodeId, NodeHandle> nodes_;  ///< Those that it has had grants on.
  bool finished_ = false;
};

}  // namespace heddle
