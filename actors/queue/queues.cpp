#include "actors/queue/queues.hpp"

#include <utility>

#include "actors/queue/admit/requests.hpp"
#include "actors/queue/admit/time_limits.hpp"
#include "actors/queue/explain/explain.hpp"
#include "actors/queue/rules/yarn/round.hpp"
#include "actors/queue/survey.hpp"
#include "heddle/error.hpp"

namespace heddle {

Queues::Queues(std::shared_ptr<const Config> config, bool offers_follow_events, AppId last_app)
    : root_{std::move(config), offers_follow_events, last_app} {
  match_leaves();
}

Leaf& Queues::leaf(QueueId id) {
  root_.pass_on_freed(*leaves_[id]);
  return *leaves_[id];
}

std::vector<Leaf*> Queues::leaves() {
  std::vector<Leaf*> all;
  for (const auto& each : leaves_) {
    if (each) all.push_back(&leaf(each->id()));
  }
  return all;
}

void Queues::match_leaves() {
  auto before = std::exchange(leaves_, {});
  for (const auto id : ledger().queues().top_down()) {
    if (!ledger().queues()[id].is_leaf()) continue;
    if (id >= leaves_.size()) leaves_.resize(id + 1);
    if (id < before.size()) leaves_[id] = std::move(before[id]);
    if (!leaves_[id]) leaves_[id] = std::make_unique<Leaf>(ledger(), id);
  }
}

// Every leaf reads the ledger as it was before any of them has reported.
void Queues::refresh() {
  if (!ledger().is_stale()) return;
  root_.refresh();
  const auto all = leaves();
  for (auto* each : all) each->refresh();
  for (auto* each : all) report(*each);
}

std::vector<std::string> Queues::reload(Config config, TimePoint now) {
  auto warnings = root_.reload(std::move(config), now);
  match_leaves();
  return warnings;
}

// Applications

Admission Queues::admit(const Submission& submission, TimePoint now) {
  auto intake = root_.open(submission, now);
  const auto app = intake.admission.app;
  auto& home = leaf(intake.leaf);
  try {
    home.admit(std::move(intake.new_app));
  } catch (const Error&) {
    root_.close(app);
    throw;
  }
  report(home);
  root_.confirm(app);
  return std::move(intake.admission);
}

void Queues::ask(AppId app, std::vector<Ask> asks) {
  const auto id = root_.leaf_of(app);
  if (!id) throw Error{"the application has finished"};
  std::vector<Request> requests;
  requests.reserve(asks.size());
  for (auto& each : asks)
    requests.push_back(validate_ask(ledger(), *id, std::move(each), root_.has_containers(app)));
  leaf(*id).ask(app, requests);
  report(leaf(*id));
}

void Queues::adjust(AppId app, const Adjustment& adjustment) {
  root_.expect(adjustment);
  const auto id = root_.leaf_of(app);
  if (!id) return;
  leaf(*id).adjust(app, adjustment);
  report(leaf(*id));
}

void Queues::blacklist(AppId app, std::span<const std::string> add,
                       std::span<const std::string> remove) {
  if (const auto id = root_.leaf_of(app)) leaf(*id).blacklist(app, add, remove);
}

void Queues::release(std::span<const GrantId> grants, TimePoint now) {
  for (std::size_t at = 0; at < grants.size(); ++at) {
    if (at + 4 < grants.size()) ledger().prefetch_node(grants[at + 4].node);
    if (at + 2 < grants.size()) ledger().prefetch_allocations(grants[at + 2].node);
    if (const auto id = root_.release(grants[at], now)) root_.pass_on_freed(*leaves_[*id]);
  }
}

void Queues::revise(AppId app, const std::string& queue, const Revision& revision, bool privileged,
                    TimePoint now) {
  if (const auto id = root_.leaf_of(app)) {
    leaf(*id).revise(root_.revise(app, revision, privileged, now));
  } else if (const auto former = ledger().queues().at_path(queue); former && revision.time_limit) {
    timing_for(ledger(), *former, *revision.time_limit, privileged);
  }
}

void Queues::finish(AppId app) {
  const auto id = root_.leaf_of(app);
  if (!id) return;
  root_.close(app);
  leaf(*id).finish(app);
  report(leaf(*id));
}

void Queues::learn(const std::string& queue, RecentUsage usage, TimePoint now) {
  const auto id = ledger().queues().at_path(queue);
  if (id && ledger().queues()[*id].is_leaf()) leaf(*id).learn(std::move(usage), now);
}

// Turns

std::optional<AppId> Queues::begin_turn(NodeId node, bool counts, TimePoint now) {
  if (!root_.recovery().keeps(node)) return play(turn_.begin(node, counts, now));
  root_.offers().on_turn_over(node, false, false);
  return std::nullopt;
}

std::optional<AppId> Queues::resume_turn() { return play(turn_.after(unbound_)); }

std::optional<AppId> Queues::play(std::optional<Turn::Step> step) {
  while (step) {
    const auto answer = leaf(step->leaf).offer(step->offer);
    if (const auto* pass = std::get_if<Pass>(&answer)) {
      root_.note(*step, *pass);
      step = turn_.after(*pass);
    } else if (const auto* proposal = std::get_if<Proposal>(&answer)) {
      if (root_.commit(step->offer, *proposal)) {
        unbound_ = *proposal;
        return proposal->app;
      }
      step = turn_.after(*proposal);
    } else {
      root_.commit(std::get<Plan>(answer), step->offer.now);
      step = turn_.after_plan();
    }
  }
  root_.offers().on_turn_over(turn_.node(), turn_.changed_books(), turn_.cut_short());
  return std::nullopt;
}

// Preemption

bool Queues::review(TimePoint now, bool offers_waiting) {
  if (root_.is_gang_hold_stale()) root_.time_gang_hold();
  auto& reviews = root_.reviews();
  if (const auto step = reviews.begin_for_room(now)) {
    run_review(step);
    return true;
  }
  if (!reviews.is_wanted() || !reviews.is_due(now, offers_waiting)) return false;
  root_.reconcile();
  run_review(reviews.begin(now));
  root_.settle_preemptions(now);
  return true;
}

void Queues::run_review(std::optional<Reviews::Step> step) {
  while (step) {
    const auto reviewed = leaf(step->leaf).review(step->review);
    if (reviewed.plan) root_.commit(*reviewed.plan, reviewed.progress.now);
    step = root_.reviews().after(reviewed);
  }
}

void Queues::hold_round(TimePoint now) {
  if (!root_.has_use_for_round()) return;
  std::vector<LeafReport> reports;
  for (auto* each : leaves())
    reports.push_back({.leaf = each->id(), .appetite = appetite_of(*each)});
  root_.hold_round(reports, now);
}

// Questions

std::vector<Explained> Queues::explain(std::span<const AppId> apps, Detail detail, TimePoint now) {
  std::vector<Explained> all;
  for (const auto app : root_.affordable_to_explain(apps)) {
    if (const auto id = root_.leaf_of(app))
      all.push_back({app, heddle::explain(leaf(*id), app, now, detail)});
  }
  return all;
}

std::vector<QueueStatus> Queues::survey() const {
  return survey_queues(ledger(),
                       [this](QueueId id) { return leaves_[id]->missed_opportunities(); });
}

}  // namespace heddle
