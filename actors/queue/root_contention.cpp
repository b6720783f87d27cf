// The part of `Root` that carries out plans: gangs, nominations and preemptions.

#include "actors/queue/preempt/promises.hpp"
#include "actors/queue/root.hpp"
#include "actors/queue/rules/yarn/round.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds first_patience{1};

}  // namespace

void Root::commit(const Plan& plan, TimePoint now) {
  switch (plan.kind) {
    case Plan::Kind::start:
      start(plan, now);
      break;
    case Plan::Kind::nominate:
      nomination(plan, now);
      break;
    case Plan::Kind::withdraw:
      for (const auto& placement : plan.placements) ledger_.remove_slot(plan.charge.app, placement);
      break;
  }
  time_gang_hold();
  // Room that was kept may be open now, or the hold may be free for the next gang.
  offers_.on_demand();
}

void Root::start(const Plan& plan, TimePoint now) {
  auto charge = plan.charge;
  if (ledger_.info(charge.app).gang) {
    ledger_.drop_nomination(charge.app);
  } else {
    const auto& nodes = ledger_.nomination(charge.app)->nodes;
    const auto& placement = plan.placements.front();
    const bool as_promised = std::ranges::find(nodes, placement.node) != nodes.end();
    ledger_.remove_slot(charge.app, as_promised ? placement : Placement{nodes.back()});
  }
  ledger_.note_blocked(charge.leaf, charge.partition, {});
  for (const auto& placement : plan.placements) {
    if (ledger_.node(placement.node).reservation) ledger_.lend_reservation(placement.node);
    grant(placement, charge, {plan.priority, plan.asked_in, plan.level, plan.last_resort}, now);
    ++charge.number;
    reviews_.on_room(placement.node);
  }
  if (plan.spare) offers_.on_change(*plan.spare);
  // Its victims may no longer be needed.
  if (!ledger_.marked().empty()) reviews_.on_demand();
}

void Root::nomination(const Plan& plan, TimePoint now) {
  const auto app = plan.charge.app;
  auto since = ledger_.last_serial();
  std::chrono::milliseconds patience = first_patience;
  if (const auto* before = ledger_.nomination(app); before != nullptr && !before->is_promise()) {
    since = before->since;
    patience = 2 * before->patience;
    ledger_.drop_nomination(app);
  }
  for (const auto& placement : plan.placements) {
    ledger_.add_slot(plan.nomination, plan.charge, placement);
    reviews_.on_room(placement.node);
  }
  for (const auto victim : plan.victims) ledger_.mark(victim, Mark{app});
  if (plan.nomination != Nomination::Kind::hold) return;

  auto& hold = ledger_.edit_gang_hold();
  hold.since = since;
  hold.patience = patience;
  hold.stays_until = now + patience;
  reviews_.on_demand();
}

void Root::drop_nomination(AppId app) {
  if (ledger_.nomination(app) == nullptr) return;
  reviews_.on_demand();
  for (const auto node : ledger_.nomination(app)->nodes) reviews_.on_room(node);
  ledger_.drop_nomination(app);
  time_gang_hold();
  offers_.on_demand();
}

void Root::unsettle(NodeId node) {
  evict_reservation(node);
  for (const auto& nominated = ledger_.node(node).nominated; !nominated.empty();)
    drop_nomination(nominated.back().app);
}

void Root::watch_for(NodeId node, bool expected) {
  if (!expected) {
    if (vigil_.dismiss(node)) offers_.on_demand();
    return;
  }
  const auto* hold = ledger_.gang_hold();
  if (hold != nullptr && std::ranges::count(hold->nodes, node) > 0) {
    for (const auto held : hold->nodes) vigil_.keep(held);
  }
  if (vigil_.keeps(node)) vigil_.await(node);
}

void Root::on_room(NodeId node) {
  if (ledger_.nominations().empty()) return;
  reviews_.on_room(node);
  // Other nodes only become ready sooner, which changes nothing while this one is not.
  if (const auto* hold = ledger_.gang_hold(); hold != nullptr && hold->readies_last == node)
    gang_hold_stale_ = true;
}

void Root::time_gang_hold() {
  gang_hold_stale_ = false;
  if (ledger_.gang_hold() == nullptr) return;
  auto& hold = ledger_.edit_gang_hold();
  const bool was_known = std::exchange(hold.ready, TimePoint::min()) != never;
  const auto estimate = EndTimeEstimate::certain(ledger_);
  for (auto node = hold.nodes.begin(); node != hold.nodes.end() && hold.ready != never; ++node) {
    if (node != hold.nodes.begin() && *node == node[-1]) continue;
    if (const auto ready = estimate.room_for_hold(ledger_.node(*node)); ready > hold.ready) {
      hold.ready = ready;
      hold.readies_last = *node;
    }
  }
  if (!was_known && hold.ready != never) offers_.on_demand();
}

void Root::reconcile() {
  if (!reconcile_promises(ledger_)) return;
  time_gang_hold();
  offers_.on_demand();
  reviews_.on_demand();
}

void Root::settle_preemptions(TimePoint now) {
  if (ledger_.follows_yarn()) return;
  reconcile();
  announce(notices_.follow_marks(ledger_, now));
  reviews_.set_deadline(notices_.next_due());
}

bool Root::has_use_for_round() const {
  const auto is_used = [](const Share& share) { return !share.used.is_zero(); };
  return ledger_.follows_yarn() && ledger_.config().preemption.enabled &&
         (!notices_.empty() || std::ranges::any_of(ledger_.queues()[root_queue].shares, is_used));
}

void Root::hold_round(std::span<const LeafReport> reports, TimePoint now) {
  const auto selection = select_victims(ledger_, reports);
  for (const auto node : selection.reservations) evict_reservation(node);
  if (selection.gang_hold) drop_nomination(ledger_.gang_hold()->charge.app);
  announce(notices_.follow_round(ledger_, selection.tasks, selection.reason, now));
}

// An outside owner's container is nothing but its grant.
void Root::announce(Notices::Events events) {
  for (auto& [app, event] : events) {
    auto& account = accounts_.at(app);
    if (const auto* evicted = std::get_if<Evicted>(&event); evicted != nullptr && !account.native) {
      revoke(evicted->id);
    } else {
      tell(app, account, std::move(event));
    }
  }
}

}  // namespace heddle
