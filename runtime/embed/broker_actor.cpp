#include "runtime/embed/broker_actor.hpp"

#include "actors/actor.hpp"
#include "actors/handle_impl.hpp"
#include "protocol/model/assert.hpp"
#include "protocol/model/overloaded.hpp"
#include "runtime/embed/holder.hpp"

template class heddle::Handle<heddle::embedded::Command>;

namespace heddle::embedded {
namespace {

/// Hosts the broker, and supervises the other actors. If any of them throws, or the broker does,
/// the scheduler stops and says so, and the service around it lives on.
class BrokerActor final : public ActorBase {
 public:
  BrokerActor(caf::actor_config& config, Config settings, Warn warn)
      : ActorBase{config, {}}, settings_{std::move(settings)}, warn_{std::move(warn)} {}

  const char* name() const override { return "broker"; }

  void on_exit() override {
    holders_.clear();
    broker_.reset();
    context_.reset();
  }

  caf::invoke_message_result consume(caf::mailbox_element& element) override {
    const ThrowingAssertions guest{true};
    try {
      return ActorBase::consume(element);
    } catch (const std::exception& error) {
      fail(error.what());
    } catch (...) {
      fail("an exception of an unknown type");
    }
    return caf::invoke_message_result::consumed;
  }

 private:
  caf::behavior make_behavior() override {
    context_.emplace(*this, [this](const ActorFailed& failure) { fail(failure.what); });
    broker_.emplace(*context_, std::move(settings_), warn_);
    set_down_handler([this](const caf::down_msg& down) {
      if (const auto gone = holders_.extract(down.source)) gone.mapped().dismiss(ask_was_cancelled);
    });
    return {
        [this](const Header&, Envelope<Command>& command) { obey(command.message); },
        [this](const Release& release) {
          if (broker_) broker_->release(release.grant, release.again);
        },
        from_holder<Ask>(),
        from_holder<Cancel>(),
        from_holder<Subscribe>(),
        from_holder<Accept>(),
        from_holder<Decline>(),
        from_holder<Why>(),
        from_holder<Survey>(),
    };
  }

  void obey(Command& command) {
    is_closing_ = is_closing_ || std::holds_alternative<Close>(command);
    if (!broker_) return quit_if_closing();
    std::visit(Overloaded{[this](AddNode& node) {
                            broker_->add_node(node.spec,
                                              {std::move(node.inventories), node.plugin_deadline});
                          },
                          [this](RemoveNode& node) { broker_->remove_node(node.name); },
                          [this](Close&) { broker_->close([this] { quit(); }); }},
               command);
  }

  template <class Message>
  std::function<void(const Message&)> from_holder() {
    return [this](const Message& message) {
      const auto sender = caf::actor_cast<caf::actor>(current_sender());
      if (!sender) return warn_("a message has no sender to answer; use send, not anon_send");
      if (!broker_) return answer_after_failure(sender, message);
      const auto [entry, is_new] = holders_.try_emplace(sender.address(), *broker_, sender);
      if (is_new) monitor(sender);
      entry->second.serve(message);
    };
  }

  template <class Message>
  void answer_after_failure(const caf::actor& sender, const Message& message) {
    if constexpr (std::is_same_v<Message, Ask> || std::is_same_v<Message, Subscribe>)
      caf::anon_send(sender, Refused{message.tag, failure_});
    if constexpr (std::is_same_v<Message, Why>) caf::anon_send(sender, Reasons{message.tag});
    if constexpr (std::is_same_v<Message, Survey>) caf::anon_send(sender, Status{});
  }

  void fail(const std::string& what) {
    if (!broker_) return;
    failure_ = "the scheduler has stopped: " + what;
    try {
      for (auto& [address, holder] : holders_) holder.dismiss(failure_);
      warn_(failure_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is no one left to tell.
    }
    holders_.clear();
    broker_.reset();
    quit_if_closing();
  }

  void quit_if_closing() {
    if (is_closing_) quit();
  }

  Config settings_;
  Warn warn_;
  std::optional<ActorContext> context_;
  std::optional<Broker> broker_;  ///< Until it has failed.
  std::map<caf::actor_addr, Holder> holders_;
  std::string failure_;
  bool is_closing_ = false;
};

}  // namespace

Handle<Command> spawn_broker(caf::actor_system& system, Config config, Warn warn) {
  return Handle<Command>{caf::actor_cast<caf::strong_actor_ptr>(
      system.spawn<BrokerActor>(std::move(config), std::move(warn)))};
}

}  // namespace heddle::embedded
