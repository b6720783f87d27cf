#include "actors/application/application_actor.hpp"

#include <caf/send.hpp>

#include "actors/application/runner_actor.hpp"

namespace heddle {
namespace {

class ApplicationActor final : public RunnerActor<MasterHandle, Application> {
 public:
  using RunnerActor::RunnerActor;

  const char* name() const override { return "application"; }

 private:
  behavior_type make_behavior() override {
    resume_restored();
    return {
        [this](const msg::News& news) { act([&] { hear(news); }); },
        [this](const wire::Ended& ended) { act([&] { job().hear(ended); }); },
        [](const wire::FreePort&) {},
        [this](const msg::Begin&) { act([&] { job().begin(); }); },
        [this](msg::Cancel& cancel) { act([&] { job().cancel(std::move(cancel.why)); }); },
        [this](const msg::Call& call) {
          act([&] { call.use(job()); });
          if (call.then) call.then();
        },
        [this](const msg::Tick&) {
          if (alarm_ <= now()) alarm_ = never;
          act([] {});
        },
    };
  }

  void act(auto deed) {
    job().advance(now());
    deed();
    give_orders();
    tell_wishes(job().take_wishes());
    record();

    const auto due = job().next_deadline();
    if (due >= alarm_) return;
    alarm_ = due;
    delayed_send(this, std::chrono::ceil<std::chrono::milliseconds>(due - now()), msg::Tick{});
  }

  void tell_wishes(Application::Wishes wishes) {
    if (!wishes.avoid.empty() || !wishes.allow.empty())
      send(root(), msg::Blacklist{job().id(), std::move(wishes.avoid), std::move(wishes.allow)});
    if (wishes.asks.empty() || job().is_over()) return;
    const auto answer = [self = MasterHandle{this}](const std::string& refusal) {
      if (refusal.empty()) return;
      caf::anon_send(self, msg::Call{[refusal](Application& job) { job.refuse(refusal); }});
    };
    send(root(), msg::Asks{job().id(), std::move(wishes.asks), answer});
  }

  TimePoint alarm_ = never;
};

}  // namespace

MasterHandle spawn_job(caf::actor_system& system, QueueHandle root,
                       std::unique_ptr<Application> job, std::function<void(JobUpdate)> record,
                       std::map<AttemptKey, NodeHandle> running) {
  return system.spawn<ApplicationActor>(std::move(root), std::move(job), std::move(record),
                                        std::move(running));
}

}  // namespace heddle
