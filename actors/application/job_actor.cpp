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
        nodes_{std::move(running)} {}

  const char* name() const override { return "job"; }
  void on_exit() override { nodes_.clear(); }

 private:
  behavior_type make_behavior() override {
    for (const auto& [key, node] : nodes_) send(node, msg::Expect{key, job_->lease(), this});
    if (job_->is_cancelled()) stop_all();
    return {
        [this](const msg::News& news) {
          auto node = news.nodes.begin();
          for (const auto& event : news.events) {
            std::visit(Overloaded{[&](const Grant& grant) { start(grant, *node++); },
                                  [&](const Revoked& revoked) { revoke(revoked.id); },
                                  [&](const Site& site) { job_->learn(site); }, [](const auto&) {}},
                       event);
          }
          settle(news.awaited);
        },
        [this](const wire::Ended& ended) {
          nodes_.erase(ended.key);
          job_->end(ended.key, ended.outcome);
          settle();
        },
        [](const wire::FreePort&) {},
        [this](const msg::Begin&) {
          job_->begin();
          settle();
        },
        [this](msg::Cancel& cancel) {
          job_->cancel(std::move(cancel.why));
          stop_all();
          settle();
        },
    };
  }

  void start(const Grant& grant, const NodeHandle& node) {
    auto launch = job_->bind(grant);
    if (!launch) return;
    nodes_[launch->key] = node;
    send(node, msg::Start{std::move(*launch), this});
  }

  void stop_all() {
    for (const auto& [key, node] : nodes_) send(node, msg::Stop{key});
  }

  void revoke(GrantId grant) {
    const auto key = job_->revoke(grant);
    // The node may have come back between losing the grant and getting the launch.
    if (key) send(nodes_.extract(*key).mapped(), msg::Stop{*key});
  }

  void settle(bool awaited = false) {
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
  std::map<AttemptKey, NodeHandle> nodes_;  ///< Of the attempts that run.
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
