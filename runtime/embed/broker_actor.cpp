#include "runtime/embed/broker_actor.hpp"

#include "actors/actor.hpp"
#include "runtime/embed/holder.hpp"

namespace heddle::embedded {
namespace {

Step step_of(Task task) {
  return {[task = std::move(task)](Broker&) { task(); }};
}

class BrokerActor final : public Actor<BrokerHandle> {
 public:
  BrokerActor(caf::actor_config& config, QueueHandle root,
              std::function<void(const std::string&)> warn)
      : Actor{config}, root_{std::move(root)}, warn_{std::move(warn)} {}

  const char* name() const override { return "broker"; }

  void on_exit() override {
    holders_.clear();
    broker_.reset();
    send_exit(std::exchange(root_, {}), caf::exit_reason::user_shutdown);
  }

 private:
  behavior_type make_behavior() override {
    broker_.emplace(Venue{
        system(), root_,
        [self = BrokerHandle{this}](Task task) { caf::anon_send(self, step_of(std::move(task))); },
        [this](std::chrono::milliseconds delay, Task task) {
          delayed_send(this, std::clamp<std::chrono::milliseconds>(delay, {}, limits::time_limit),
                       step_of(std::move(task)));
        },
        warn_});
    set_down_handler([this](const caf::down_msg& down) {
      if (const auto gone = holders_.extract(down.source)) gone.mapped().dismiss();
    });
    return {
        [this](const Step& step) { step.run(*broker_); },
        [this](const Close&) { broker_->close([this] { quit(); }); },
        [this](const Release& release) { broker_->release(release.grant, release.again); },
        from_holder<Ask>(),
        from_holder<Cancel>(),
        from_holder<Subscribe>(),
        from_holder<Accept>(),
        from_holder<Decline>(),
        from_holder<Why>(),
        from_holder<Survey>(),
    };
  }

  template <class Message>
  std::function<void(const Message&)> from_holder() {
    return [this](const Message& message) {
      const auto sender = caf::actor_cast<caf::actor>(current_sender());
      if (!sender) return warn_("a message has no sender to answer; use send, not anon_send");
      const auto [entry, is_new] = holders_.try_emplace(sender.address(), *broker_, sender);
      if (is_new) monitor(sender);
      entry->second.serve(message);
    };
  }

  QueueHandle root_;
  std::function<void(const std::string&)> warn_;
  std::optional<Broker> broker_;
  std::map<caf::actor_addr, Holder> holders_;
};

}  // namespace

BrokerHandle spawn_broker(caf::actor_system& system, QueueHandle root,
                          std::function<void(const std::string&)> warn) {
  return system.spawn<BrokerActor>(std::move(root), std::move(warn));
}

}  // namespace heddle::embedded
