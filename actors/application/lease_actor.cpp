#include "actors/application/lease_actor.hpp"

#include "actors/actor.hpp"

namespace heddle {
namespace {

class LeaseActor final : public Actor<ApplicationHandle> {
 public:
  LeaseActor(caf::actor_config& config, QueueHandle root, AppId app, OwnerHandle owner)
      : Actor{config}, root_{std::move(root)}, app_{app}, owner_{std::move(owner)} {}

  const char* name() const override { return "lease"; }
  void on_exit() override { owner_ = nullptr; }

 private:
  behavior_type make_behavior() override {
    monitor(owner_);
    set_down_handler([this](const caf::down_msg&) { send(root_, msg::Finish{app_}); });
    return {[this](msg::News& news) { send(owner_, std::move(news)); }};
  }

  QueueHandle root_;
  AppId app_;
  OwnerHandle owner_;
};

}  // namespace

ApplicationHandle spawn_lease(caf::actor_system& system, QueueHandle root, AppId app,
                              OwnerHandle owner) {
  return system.spawn<LeaseActor>(std::move(root), app, std::move(owner));
}

}  // namespace heddle
