#include "actors/queue/root_actor.hpp"

#include <deque>
#include <utility>

#include "actors/actor.hpp"
#include "actors/queue/leaf.hpp"
#include "actors/queue/leaf_actor.hpp"
#include "actors/queue/requests.hpp"
#include "actors/queue/root.hpp"
#include "actors/queue/survey.hpp"
#include "actors/queue/time_limits.hpp"
#include "actors/queue/turn.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

/// After this many turns, grants go out and the root reads its messages again.
constexpr int turns_per_batch = 1024;
/// In place of a count of turns, between batches.
constexpr int no_turns = turns_per_batch + 1;

/// Runs a change, and returns its refusal if it has one.
std::string refusal_of(auto change) {
  try {
    change();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// Does one thing at a time: a change to the books, or a node's turn. While it awaits a leaf,
/// everything else queues, so the leaf may read the ledger. While it awaits none, no leaf is at
/// work, so a turn may use the leaves' books in place.
class RootActor final : public Actor<RootHandle> {
 public:
  RootActor(caf::actor_config& config, std::shared_ptr<Root> root, bool holds_rounds)
      : Actor{config},
        root_{std::move(root)},
        ledger_{root_->ledger()},
        turn_{ledger_},
        next_round_{holds_rounds ? TimePoint{} : never} {}

  const char* name() const override { return "root"; }

  void on_exit() override {
    const auto dismiss = [this](const auto& handle) {
      if (handle) send_exit(handle, caf::exit_reason::user_shutdown);
    };
    for (const auto& leaf : std::exchange(leaves_, {})) dismiss(leaf.actor);
    for (const auto& node : std::exchange(nodes_, {})) dismiss(node);
    for (const auto& [id, application] : std::exchange(applications_, {}))
      dismiss(application.handle);
    node_changes_.clear();
    changes_.clear();
    then_ = {};
  }

 private:
  using Agenda = std::deque<std::function<void()>>;

  struct Branch {
    LeafHandle actor;
    std::shared_ptr<Leaf> books;
  };

  struct Addressee {
    ApplicationHandle handle;
    bool native = false;
  };

  template <class Message>
  auto queued(Agenda& agenda) {
    return [this, &agenda](Message& message) {
      agenda.emplace_back([this, message = std::move(message)]() mutable { apply(message); });
      advance();
    };
  }

  behavior_type make_behavior() override {
    match_leaves();
    return {
        // First, since CAF tries each in turn.
        [this](const msg::Offer& offer) { on_heartbeat(offer.node); },
        [this](const msg::Turns&) {
          turns_asked_for_ = false;
          turns_taken_ = 0;
          advance();
        },
        [this](const Reviewed& reviewed) { on_reviewed(reviewed); },

        [this](const msg::Tick&) {
          if (alarm_ <= now()) alarm_ = never;
          advance();
        },
        [this](LeafReport& report) { on_report(report); },
        [this](msg::Bound& bound) {
          --awaited_;
          apply(bound.adjust);
        },
        queued<msg::Release>(changes_),
        queued<msg::Asks>(changes_),
        queued<msg::Adjust>(changes_),
        queued<msg::Blacklist>(changes_),
        queued<msg::Submit>(changes_),
        queued<msg::Finish>(changes_),
        queued<msg::Revise>(changes_),
        queued<msg::UsageChanged>(changes_),
        queued<msg::NodeJoined>(node_changes_),
        queued<msg::NodeChanged>(node_changes_),
        queued<msg::DeviceChanged>(node_changes_),
        queued<msg::DevicesAdvised>(node_changes_),
        queued<msg::NodeLeft>(node_changes_),
        queued<msg::Reconfigure>(changes_),
        queued<msg::DeclareLabel>(changes_),
        queued<msg::Explain>(changes_),
        queued<msg::Round>(changes_),
        queued<msg::Survey>(changes_),
        queued<msg::Audit>(changes_),
    };
  }

  // Changes to nodes go first, so that a thousand that join together cost one refresh.
  void advance() {
    while (awaited_ == 0) {
      if (!node_changes_.empty()) {
        send_news();
        run_first(node_changes_);
      } else if (ledger_.is_stale()) {
        root_->refresh();
        consult_all(msg::Refresh{});
      } else if (!changes_.empty()) {
        run_first(changes_);
      } else if (root_->is_gang_hold_stale()) {
        root_->time_gang_hold();
      } else if (!begin_review(true) && !begin_turn() &&
                 (root_->offers().any_left() || !begin_review(false))) {
        return pause();
      }
    }
  }

  static void run_first(Agenda& agenda) {
    const auto change = std::move(agenda.front());
    agenda.pop_front();
    change();
  }

  // Turns

  void on_heartbeat(NodeId node) {
    root_->offers().on_heartbeat(node);
    root_->reviews().on_heartbeat();
    if (root_->has_use_for_round() && now() >= next_round_) {
      next_round_ = now() + ledger_.config().preemption.interval;
      changes_.emplace_back([this] { apply(msg::Round{}); });
    }
    advance();
  }

  // Offers that arrive together are worked off together, so that their grants go out together.
  void pause() {
    const bool has_had_its_share = std::exchange(turns_taken_, no_turns) == turns_per_batch;
    send_news();
    if (!root_->offers().any_left()) return set_alarm();
    if (std::exchange(turns_asked_for_, true)) return;
    if (!has_had_its_share) return send(this, msg::Turns{});
    delayed_send(this, std::chrono::seconds{0}, msg::Turns{});  // Behind the other actors.
  }

  bool begin_turn() {
    const auto offer = turns_taken_ < turns_per_batch ? root_->offers().next() : std::nullopt;
    if (!offer) return false;
    ++turns_taken_;
    if (root_->vigil().keeps(offer->node)) {
      root_->offers().on_turn_over(offer->node, false, false);
    } else {
      play(turn_.begin(offer->node, offer->counts, now()));
    }
    return true;
  }

  /// To the end of the turn, or until an application has to bind a grant.
  void play(std::optional<Turn::Step> step) {
    while (step) {
      const auto answer = books_of(step->leaf).offer(step->visit);
      if (const auto* pass = std::get_if<Pass>(&answer)) {
        root_->note(*step, *pass);
        step = turn_.after(*pass);
      } else if (const auto* proposal = std::get_if<Proposal>(&answer)) {
        if (root_->commit(step->visit, *proposal)) return await_binding(*proposal);
        step = turn_.after(*proposal);
      } else {
        root_->commit(std::get<Plan>(answer), step->visit.now);
        step = turn_.after_plan();
      }
    }
    root_->offers().on_turn_over(turn_.node(), turn_.changed_books(), turn_.cut_short());
  }

  void await_binding(const Proposal& proposal) {
    ++awaited_;
    send_news(proposal.app);
    then_ = [this, proposal](auto) { play(turn_.after(proposal)); };
  }

  // Reviews

  bool begin_review(bool offers_waiting) {
    auto& reviews = root_->reviews();
    if (const auto step = reviews.any_room() ? reviews.begin_for_room(now()) : std::nullopt) {
      consult(step->leaf, step->review);
      return true;
    }
    if (!reviews.is_wanted() || !reviews.is_due(now(), offers_waiting)) return false;
    root_->reconcile();
    const auto began = now();
    go_on(reviews.begin(began), {.now = began});
    return true;
  }

  void go_on(const std::optional<Reviews::Step>& step, const Review& review) {
    if (step) return consult(step->leaf, step->review);
    if (review.only == 0) root_->settle_preemptions(review.now);
    send_news();
  }

  void on_reviewed(const Reviewed& reviewed) {
    --awaited_;
    if (reviewed.plan) root_->commit(*reviewed.plan, reviewed.progress.now);
    go_on(root_->reviews().after(reviewed), reviewed.progress);
    advance();
  }

  void set_alarm() {
    const auto due = root_->reviews().next_due();
    if (due >= alarm_) return;
    alarm_ = due;
    delayed_send(this, std::chrono::ceil<std::chrono::milliseconds>(due - now()), msg::Tick{});
  }

  void apply(const msg::Round& round) {
    if (!root_->has_use_for_round()) return;
    consult_all(round);
    then_ = [this](auto reports) { root_->hold_round(reports, now()); };
  }

  // Leaves

  Leaf& books_of(QueueId leaf) {
    auto& books = *leaves_[leaf].books;
    root_->pass_on_freed(books);
    return books;
  }

  void consult(QueueId leaf, auto message) {
    root_->pass_on_freed(*leaves_[leaf].books);
    send(leaves_[leaf].actor, std::move(message));
    ++awaited_;
  }

  void consult_all(const auto& message) {
    for (QueueId leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (leaves_[leaf].actor) consult(leaf, message);
    }
  }

  void consult_for(AppId app, auto message) {
    if (const auto leaf = root_->leaf_of(app)) consult(*leaf, std::move(message));
  }

  // Reports wait for the last of them, since other leaves may still be reading the ledger.
  void on_report(LeafReport& report) {
    reports_.push_back(std::move(report));
    if (--awaited_ > 0) return;
    std::ranges::sort(reports_, {}, &LeafReport::leaf);
    for (const auto& each : reports_) root_->apply(each);
    if (const auto then = std::exchange(then_, {})) then(reports_);
    reports_.clear();
    advance();
  }

  void match_leaves() {
    auto before = std::exchange(leaves_, {});
    for (const auto id : ledger_.queues().top_down()) {
      if (!ledger_.queues()[id].is_leaf()) continue;
      if (id >= leaves_.size()) leaves_.resize(id + 1);
      if (id < before.size()) std::swap(leaves_[id], before[id]);
      if (leaves_[id].actor) continue;
      const auto books = std::make_shared<Leaf>(ledger_, id);
      leaves_[id] = {spawn_leaf(system(), this, {root_, &ledger_}, books), books};
    }
  }

  // Applications

  void send_news(std::optional<AppId> awaited = {}) {
    for (auto& [app, events] : root_->take_news()) {
      const auto& application = applications_.at(app);
      msg::News news{.app = app, .events = std::move(events), .awaited = app == awaited};
      for (const auto& event : application.native ? std::span{news.events} : std::span<Event>{}) {
        if (const auto* grant = std::get_if<Grant>(&event))
          news.nodes.push_back(nodes_[grant->id.node]);
      }
      send(application.handle, std::move(news));
    }
  }

  void apply(msg::Submit& submit) {
    Intake intake;
    const auto refusal = refusal_of([&] { intake = root_->open(submit.submission, now()); });
    if (!refusal.empty()) return submit.refused(refusal);

    consult(intake.leaf, std::move(intake.applicant));
    then_ = [this, submit = std::move(submit),
             admission = std::move(intake.admission)](auto reports) {
      if (!reports.front().refusal.empty()) {
        root_->close(admission.app);
        return submit.refused(reports.front().refusal);
      }
      root_->confirm(admission.app);
      applications_[admission.app] = {submit.admitted(admission), submit.submission.job != nullptr};
    };
  }

  void apply(msg::Asks& asks) {
    const auto leaf = root_->leaf_of(asks.app);
    msg::Requests valid{.app = asks.app};
    const auto refusal = refusal_of([&] {
      if (!leaf) throw Error{"the application has finished"};
      for (auto& ask : asks.asks)
        valid.requests.push_back(
            validate_ask(ledger_, *leaf, std::move(ask), root_->has_containers(asks.app)));
    });
    if (refusal.empty()) consult(*leaf, std::move(valid));
    if (asks.answer) asks.answer(refusal);
  }

  void apply(msg::Adjust& adjust) {
    root_->expect(adjust.adjustment);
    const auto app = adjust.app;
    consult_for(app, std::move(adjust));
  }

  void apply(const msg::Blacklist& blacklist) { consult_for(blacklist.app, blacklist); }

  void apply(const msg::Release& release) {
    const auto ended = now();
    const auto& grants = release.grants;
    for (std::size_t at = 0; at < grants.size(); ++at) {
      if (at + 4 < grants.size()) ledger_.prefetch_book(grants[at + 4].node);
      if (at + 2 < grants.size()) ledger_.prefetch_holds(grants[at + 2].node);
      if (const auto leaf = root_->release(grants[at], ended))
        root_->pass_on_freed(*leaves_[*leaf].books);
    }
  }

  void apply(const msg::Revise& revise) {
    revise.answer(refusal_of([&] {
      const auto& [app, queue, revision, privileged, answer] = revise;
      if (const auto leaf = root_->leaf_of(app))
        return consult(*leaf, root_->revise(app, revision, privileged, now()));
      const auto former = ledger_.queues().at_path(queue);
      if (former && revision.time_limit)
        timing_for(ledger_, *former, *revision.time_limit, privileged);
    }));
  }

  void apply(msg::UsageChanged& changed) {
    const auto leaf = ledger_.queues().at_path(changed.queue);
    if (leaf && ledger_.queues()[*leaf].is_leaf()) consult(*leaf, std::move(changed.usage));
  }

  void apply(const msg::Finish& finish) {
    const auto leaf = root_->leaf_of(finish.app);
    if (!leaf) return;
    root_->close(finish.app);
    send_news();
    applications_.erase(finish.app);
    consult(*leaf, finish);
  }

  // Nodes

  void apply(msg::NodeJoined& joined) {
    const auto refusal =
        refusal_of([&] { root_->join(joined.node, joined.spec, joined.recalled); });
    if (joined.node >= nodes_.size()) nodes_.resize(joined.node + 1);
    nodes_[joined.node] = std::move(joined.handle);
    joined.answer(refusal);
  }

  void apply(msg::NodeChanged& changed) {
    root_->set_condition(changed.node, std::move(changed.condition));
  }
  void apply(const msg::DeviceChanged& changed) {
    root_->update_device(changed.node, changed.report);
  }
  void apply(msg::DevicesAdvised& advised) {
    root_->advise(advised.node, std::move(advised.advice));
  }

  void apply(const msg::NodeLeft& left) {
    root_->leave(left.node, left.forget);
    if (left.forget) nodes_[left.node] = nullptr;
  }

  // Operators

  void apply(const msg::Reconfigure& reconfigure) {
    std::vector<std::string> warnings;
    const auto refusal = refusal_of([&] { warnings = root_->reload(*reconfigure.config, now()); });
    match_leaves();
    reconfigure.answer(refusal, std::move(warnings));
  }

  void apply(const msg::DeclareLabel& declared) {
    declared.answer(refusal_of([&] { root_->declare_label(declared.label, declared.exclusive); }));
  }

  void apply(msg::Explain& question) {
    std::map<QueueId, std::vector<AppId>> by_leaf;
    for (const auto app : root_->affordable_to_explain(question.apps)) {
      if (const auto leaf = root_->leaf_of(app)) by_leaf[*leaf].push_back(app);
    }
    if (by_leaf.empty()) return question.answer({});
    for (auto& [leaf, apps] : by_leaf)
      consult(leaf, msg::Explain{std::move(apps), question.detail});
    then_ = [answer = std::move(question.answer)](auto reports) {
      std::vector<Explained> all;
      for (auto& report : reports) std::ranges::move(report.explained, std::back_inserter(all));
      answer(std::move(all));
    };
  }

  void apply(const msg::Survey& question) {
    auto status = question.queues_only ? wire::ClusterStatus{} : survey_nodes(ledger_);
    status.queues = survey_queues(
        ledger_, [this](QueueId leaf) { return leaves_[leaf].books->missed_opportunities(); });
    question.answer(std::move(status));
  }

  void apply(const msg::Audit& audit) {
    if (audit.ledger) audit.ledger(ledger_);
    if (audit.leaf) consult_all(audit);
  }

  std::shared_ptr<Root> root_;
  const Ledger& ledger_;
  Turn turn_;
  TimePoint next_round_;
  TimePoint alarm_ = never;
  std::vector<Branch> leaves_;  ///< By queue; null for a parent.
  std::vector<NodeHandle> nodes_;
  boost::unordered_flat_map<AppId, Addressee> applications_;

  Agenda node_changes_;
  Agenda changes_;
  int awaited_ = 0;
  std::vector<LeafReport> reports_;
  std::function<void(std::span<LeafReport>)> then_;  ///< Runs when they are all in.
  int turns_taken_ = no_turns;
  bool turns_asked_for_ = false;
};

}  // namespace

RootHandle spawn_root(caf::actor_system& system, Config config, Initiative initiative,
                      AppId last_app) {
  auto root = std::make_shared<Root>(std::make_shared<const Config>(std::move(config)),
                                     initiative.offers_follow_events, last_app);
  return system.spawn<RootActor>(std::move(root), initiative.rounds);
}

}  // namespace heddle
