#include "actors/queue/queue_actor.hpp"

#include <deque>
#include <utility>

#include "actors/actor.hpp"
#include "actors/queue/queues.hpp"
#include "actors/queue/survey.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

/// After this many turns, grants go out and the actor reads its messages again.
constexpr int turns_per_batch = 1024;

/// Runs a change, and returns its refusal if it has one.
std::string refusal_of(auto change) {
  try {
    change();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// Applies each change as it comes, and offers nodes once it has read all that were waiting. So
/// what arrives together costs one batch of turns, and its grants go out together.
class QueueActor final : public Actor<QueueHandle> {
 public:
  QueueActor(caf::actor_config& config, std::shared_ptr<const Config> settings,
             Initiative initiative, AppId last_app)
      : Actor{config},
        queues_{std::move(settings), initiative.offers_follow_events, last_app},
        next_round_{initiative.rounds ? TimePoint{} : never} {}

  const char* name() const override { return "queue"; }

  void on_exit() override {
    const auto dismiss = [this](const auto& handle) {
      if (handle) send_exit(handle, caf::exit_reason::user_shutdown);
    };
    for (const auto& node : std::exchange(nodes_, {})) dismiss(node);
    for (const auto& [id, application] : std::exchange(applications_, {}))
      dismiss(application.handle);
    postponed_.clear();
  }

 private:
  struct Addressee {
    ApplicationHandle handle;
    bool native = false;
  };

  /// A change to a node needs no refresh before it. No change is made in the midst of a turn.
  template <class Message, bool IsOfNode = false>
  auto change() {
    return [this](Message& message) {
      auto make = [this, message = std::move(message)]() mutable {
        if (!IsOfNode) queues_.refresh();
        apply(message);
      };
      if (is_mid_turn_) {
        postponed_.emplace_back(std::move(make));
      } else {
        make();
        go_on_later();
      }
    };
  }

  behavior_type make_behavior() override {
    return {
        // First, since CAF tries each in turn.
        [this](const msg::Offer& offer) { on_heartbeat(offer.node); },
        [this](const msg::Turns&) {
          turns_asked_for_ = false;
          turns_taken_ = 0;
          go_on();
        },
        [this](const msg::Bound& bound) {
          queues_.adjust(bound.adjust.app, bound.adjust.adjustment);
          is_mid_turn_ = false;
          await_binding(queues_.resume_turn());
          go_on();
        },
        [this](const msg::Tick&) {
          if (alarm_ <= now()) alarm_ = never;
          go_on();
        },
        change<msg::Release>(),
        change<msg::Asks>(),
        change<msg::Adjust>(),
        change<msg::Blacklist>(),
        change<msg::Submit>(),
        change<msg::Finish>(),
        change<msg::Revise>(),
        change<msg::UsageChanged>(),
        change<msg::NodeJoined, true>(),
        change<msg::NodeChanged, true>(),
        change<msg::DeviceChanged, true>(),
        change<msg::DevicesAdvised, true>(),
        change<msg::NodeLeft, true>(),
        change<msg::Reconfigure>(),
        change<msg::DeclareLabel>(),
        change<msg::Explain>(),
        change<msg::Round>(),
        change<msg::Survey>(),
        change<msg::Audit>(),
    };
  }

  // What it does by itself

  void on_heartbeat(NodeId node) {
    queues_.heartbeat(node);
    if (queues_.has_use_for_round() && now() >= next_round_) {
      next_round_ = now() + queues_.ledger().config().preemption.interval;
      send(this, msg::Round{});
    }
    ask_for_turns();
  }

  void go_on_later() {
    send_news();
    ask_for_turns();
  }

  void ask_for_turns() {
    if (!std::exchange(turns_asked_for_, true)) send(this, msg::Turns{});
  }

  void go_on() {
    while (!is_mid_turn_) {
      for (; !postponed_.empty(); postponed_.pop_front()) postponed_.front()();
      queues_.refresh();
      if (!step()) return pause();
    }
  }

  /// A review or a turn. False if neither is due.
  bool step() {
    const auto time = now();
    if (queues_.review(time, true)) return true;
    const auto offer = turns_taken_ < turns_per_batch ? queues_.next_offer() : std::nullopt;
    if (!offer) return !queues_.has_offers() && queues_.review(time, false);
    ++turns_taken_;
    await_binding(queues_.begin_turn(offer->node, offer->counts, time));
    return true;
  }

  void await_binding(std::optional<AppId> app) {
    if (!app) return;
    is_mid_turn_ = true;
    send_news(app);
  }

  void pause() {
    send_news();
    turns_taken_ = turns_per_batch;
    if (!queues_.has_offers()) return set_alarm();
    // Behind the other actors.
    if (!std::exchange(turns_asked_for_, true))
      delayed_send(this, std::chrono::seconds{0}, msg::Turns{});
  }

  void set_alarm() {
    const auto due = queues_.next_due();
    if (due >= alarm_) return;
    alarm_ = due;
    delayed_send(this, std::chrono::ceil<std::chrono::milliseconds>(due - now()), msg::Tick{});
  }

  void send_news(std::optional<AppId> awaited = {}) {
    for (auto& [app, events] : queues_.take_news()) {
      const auto& application = applications_.at(app);
      msg::News news{.app = app, .events = std::move(events), .awaited = app == awaited};
      for (const auto& event : application.native ? std::span{news.events} : std::span<Event>{}) {
        if (const auto* grant = std::get_if<Grant>(&event))
          news.nodes.push_back(nodes_[grant->id.node]);
      }
      send(application.handle, std::move(news));
    }
  }

  // Applications

  void apply(const msg::Submit& submit) {
    Admission admission;
    const auto refusal = refusal_of([&] { admission = queues_.admit(submit.submission, now()); });
    if (!refusal.empty()) return submit.refused(refusal);
    const auto app = admission.app;
    applications_[app] = {submit.admitted(std::move(admission)), submit.submission.job != nullptr};
  }

  void apply(msg::Asks& asks) {
    const auto refusal = refusal_of([&] { queues_.ask(asks.app, std::move(asks.asks)); });
    if (asks.answer) asks.answer(refusal);
  }

  void apply(const msg::Adjust& adjust) { queues_.adjust(adjust.app, adjust.adjustment); }
  void apply(const msg::Blacklist& list) { queues_.blacklist(list.app, list.add, list.remove); }
  void apply(const msg::Release& release) { queues_.release(release.grants, now()); }

  void apply(const msg::Revise& revise) {
    revise.answer(refusal_of([&] {
      queues_.revise(revise.app, revise.queue, revise.revision, revise.privileged, now());
    }));
  }

  void apply(msg::UsageChanged& changed) {
    queues_.learn(changed.queue, std::move(changed.usage), now());
  }

  void apply(const msg::Finish& finish) {
    queues_.finish(finish.app);
    send_news();
    applications_.erase(finish.app);
  }

  // Nodes

  void apply(msg::NodeJoined& joined) {
    send_news();  // While each grant's node still has the actor that it had.
    const auto refusal =
        refusal_of([&] { queues_.join(joined.node, joined.spec, joined.recalled); });
    if (joined.node >= nodes_.size()) nodes_.resize(joined.node + 1);
    nodes_[joined.node] = std::move(joined.handle);
    joined.answer(refusal);
  }

  void apply(msg::NodeChanged& changed) {
    queues_.set_condition(changed.node, std::move(changed.condition));
  }

  void apply(const msg::DeviceChanged& changed) {
    queues_.update_device(changed.node, changed.report);
  }
  void apply(msg::DevicesAdvised& advised) {
    queues_.advise(advised.node, std::move(advised.advice));
  }

  void apply(const msg::NodeLeft& left) {
    send_news();
    queues_.leave(left.node, left.forget);
    if (left.forget) nodes_[left.node] = nullptr;
  }

  // Operators

  void apply(const msg::Reconfigure& reconfigure) {
    std::vector<std::string> warnings;
    const auto refusal = refusal_of([&] { warnings = queues_.reload(*reconfigure.config, now()); });
    reconfigure.answer(refusal, std::move(warnings));
  }

  void apply(const msg::DeclareLabel& declared) {
    declared.answer(refusal_of([&] { queues_.declare_label(declared.label, declared.exclusive); }));
  }

  void apply(const msg::Round&) { queues_.hold_round(now()); }

  void apply(const msg::Explain& question) {
    question.answer(queues_.explain(question.apps, question.detail, now()));
  }

  void apply(const msg::Survey& question) {
    auto status = question.queues_only ? wire::ClusterStatus{} : survey_nodes(queues_.ledger());
    status.queues = queues_.survey();
    question.answer(std::move(status));
  }

  void apply(const msg::Audit& audit) {
    if (audit.ledger) audit.ledger(queues_.ledger());
    if (!audit.leaf) return;
    for (const auto* leaf : queues_.leaves()) audit.leaf(*leaf);
  }

  Queues queues_;
  TimePoint next_round_;
  TimePoint alarm_ = never;
  std::vector<NodeHandle> nodes_;
  boost::unordered_flat_map<AppId, Addressee> applications_;
  bool is_mid_turn_ = false;  ///< An application has yet to bind the turn's last grant.
  std::deque<std::function<void()>> postponed_;
  int turns_taken_ = turns_per_batch;
  bool turns_asked_for_ = false;
};

}  // namespace

QueueHandle spawn_queues(caf::actor_system& system, Config config, Initiative initiative,
                         AppId last_app) {
  return system.spawn<QueueActor>(std::make_shared<const Config>(std::move(config)), initiative,
                                  last_app);
}

}  // namespace heddle
