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
    set_alarm();
    return {
        [this](const msg::News& news) { step([&] { hear(news); }, news.awaited); },
        [this](const wire::Ended& ended) { step([&] { job().hear(ended); }); },
        [this](const wire::FreePort& port) { step([&] { job().hear(port); }); },
        [this](const msg::Begin&) { step([&] { job().begin(); }); },
        [this](const msg::Amend& amend) {
          step([&] { amend.use(job()); });
          if (amend.then) amend.then();
        },
        [this](msg::Cancel& cancel) { step([&] { job().cancel(std::move(cancel.why)); }); },
        [this](const msg::Tick&) {
          if (alarm_ <= now()) alarm_ = never;
          if (!job().is_over()) step([] {});
        },
    };
  }

  void step(auto change, bool awaited = false) {
    job().keep_time(now());
    change();
    settle(awaited);
    set_alarm();
  }

  void set_alarm() {
    const auto due = job().next_alarm();
    if (due >= alarm_ || job().is_over()) return;
    alarm_ = due;
    delayed_send(this, std::chrono::ceil<std::chrono::milliseconds>(due - now()), msg::Tick{});
  }

  void settle(bool awaited) {
    give_orders();
    msg::Adjust adjust{job().id(), job().take_adjustment()};
    if (awaited) {
      // The answer overtakes earlier adjustments. Counts add up in any order, but a list does not.
      if (auto avoided = std::exchange(adjust.adjustment.avoided, {}))
        send(root(), msg::Adjust{job().id(), {.avoided = std::move(avoided)}});
      send(root(), msg::Bound{std::move(adjust)});
    } else if (!adjust.adjustment.empty()) {
      send(root(), std::move(adjust));
    }
    record();
  }

  TimePoint alarm_ = never;
};

}  // namespace

NativeHandle spawn_job(caf::actor_system& system, QueueHandle root, std::unique_ptr<Job> job,
                       std::function<void(JobUpdate)> record,
                       std::map<AttemptKey, NodeHandle> running) {
  return system.spawn<JobActor>(std::move(root), std::move(job), std::move(record),
                                std::move(running));
}

}  // namespace heddle
