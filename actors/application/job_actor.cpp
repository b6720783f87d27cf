#include "actors/application/job_actor.hpp"

#include <map>
#include <utility>

#include "actors/actor.hpp"
#include "protocol/overloaded.hpp"

namespace heddle {
namespace {

class JobActor final : public Actor<JobHandle> {
 public:
  JobActor(caf::actor_config& config, RootHandle root, std::unique_ptr<Job> job,
           std::function<void(JobUpdate)> record, std::map<AttemptKey, NodeHandle> running)
      : Actor{config},
        root_{std::move(root)},
        job_{std::move(job)},
        record_{std::move(record)},
        restored_{std::move(running)} {}

  const char* name() const override { return "job"; }
  void on_exit() override { nodes_.clear(); }

 private:
  behavior_type make_behavior() override {
    for (const auto& [key, node] : std::exchange(restored_, {})) {
      nodes_[job_->node_of(key.task)] = node;
      send(node, msg::Expect{key, job_->lease(), this});
    }
    give_orders();
    return {
        [this](const msg::News& news) {
          auto node = news.nodes.begin();
          for (const auto& event : news.events) {
            if (const auto* grant = std::get_if<Grant>(&event)) nodes_[grant->id.node] = *node++;
            std::visit([this](const auto& what) { pass_on(what); }, event);
          }
          settle(news.awaited);
        },
        [this](const wire::Ended& ended) {
          job_->hear(ended);
          settle();
        },
        [this](const wire::FreePort& port) {
          job_->hear(port);
          settle();
        },
        [this](const msg::Begin&) {
          job_->begin();
          settle();
        },
        [this](msg::Cancel& cancel) {
          job_->cancel(std::move(cancel.why));
          settle();
        },
    };
  }

  void pass_on(const auto& event) {
    if constexpr (requires { job_->hear(event); }) job_->hear(event);
  }

  void give_orders() {
    for (auto& order : job_->take_orders()) {
      // A restored job may be stopping a task whose node has been forgotten.
      if (!nodes_.contains(order.node)) continue;
      const auto& node = nodes_.at(order.node);
      std::visit(
          Overloaded{[&](Launch& launch) { send(node, msg::Start{std::move(launch), this}); },
                     [&](wire::Stop& stop) { send(node, msg::Stop{stop.key}); },
                     [&](wire::FindPort& find) { send(node, msg::FindPort{find.key, this}); },
                     [&](auto& other) { send(node, std::move(other)); }},
          order.what);
    }
  }

  void settle(bool awaited = false) {
    give_orders();
    msg::Adjust adjust{job_->id(), job_->take_adjustment()};
    if (auto grants = job_->take_releases(); !grants.empty())
      send(root_, msg::Release{std::move(grants)});
    if (awaited) {
      send(root_, msg::Bound{std::move(adjust)});
    } else if (!adjust.adjustment.empty()) {
      send(root_, std::move(adjust));
    }

    if (std::exchange(finished_, job_->is_over())) return;
    if (finished_) send(root_, msg::Finish{job_->id()});
    record_(job_->take_update());
  }

  RootHandle root_;
  std::unique_ptr<Job> job_;
  std::function<void(JobUpdate)> record_;
  std::map<AttemptKey, NodeHandle> restored_;
  std::map<NodeId, NodeHandle> nodes_;  ///< Those that it has had grants on.
  bool finished_ = false;
};

}  // namespace

JobHandle spawn_job(caf::actor_system& system, RootHandle root, std::unique_ptr<Job> job,
                    std::function<void(JobUpdate)> record,
                    std::map<AttemptKey, NodeHandle> running) {
  return system.spawn<JobActor>(std::move(root), std::move(job), std::move(record),
                                std::move(running));
}

}  // namespace heddle
