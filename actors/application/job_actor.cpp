#include "actors/application/job_actor.hpp"

#include "actors/application/runner_actor.hpp"

namespace heddle {
namespace {

class JobActor final : public RunnerActor<NativeHandle, Job> {
 public:
  using RunnerActor::RunnerActor;

  const char* name() const override { return "job"; }

 private:
  behavior_type make_behavior() override {
    resume_restored();
    return {
        [this](const msg::News& news) {
          hear(news);
          settle(news.awaited);
        },
        [this](const wire::Ended& ended) {
          job().hear(ended);
          settle();
        },
        [this](const wire::FreePort& port) {
          job().hear(port);
          settle();
        },
        [this](const msg::Begin&) {
          job().begin();
          settle();
        },
        [this](const msg::Amend& amend) {
          amend.use(job());
          settle();
          if (amend.then) amend.then();
        },
        [this](msg::Cancel& cancel) {
          job().cancel(std::move(cancel.why));
          settle();
        },
    };
  }

  void settle(bool awaited = false) {
    give_orders();
    msg::Adjust adjust{job().id(), job().take_adjustment()};
    if (awaited) {
      send(root(), msg::Bound{std::move(adjust)});
    } else if (!adjust.adjustment.empty()) {
      send(root(), std::move(adjust));
    }
    record();
  }
};

}  // namespace

NativeHandle spawn_job(caf::actor_system& system, RootHandle root, std::unique_ptr<Job> job,
                       std::function<void(JobUpdate)> record,
                       std::map<AttemptKey, NodeHandle> running) {
  return system.spawn<JobActor>(std::move(root), std::move(job), std::move(record),
                                std::move(running));
}

}  // namespace heddle
