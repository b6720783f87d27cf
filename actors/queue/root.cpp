#include "actors/queue/root.hpp"

#include <utility>

#include <fmt/core.h>

#include "actors/queue/reload.hpp"
#include "protocol/text.hpp"

namespace heddle {

std::optional<QueueId> Root::leaf_of(AppId app) const {
  const auto found = accounts_.find(app);
  return found == accounts_.end() ? std::nullopt : std::optional{found->second.leaf};
}

std::span<const AppId> Root::affordable_to_explain(std::span<const AppId> apps) const {
  std::size_t cost_of_one = 1;
  for (const auto& node : ledger_.nodes()) cost_of_one += 1 + node.holds.size() / 8;
  return apps.first(std::min(apps.size(), 1 + limits::nodes_examined / cost_of_one));
}

void Root::join(NodeId id, const wire::NodeSpec& spec, bool recalled) {
  if (!recalled && !spec.label.empty() && !ledger_.config().labels_enabled) {
    throw Error{
        fmt::format("the node has the label {}, but {}", quote(spec.label), labels_are_off)};
  }
  ledger_.join(id, spec);
  evict_reservation(id);
  announce_site(id);
}

void Root::announce_site(NodeId id) {
  for (const auto app : naming_hosts_) tell(app, accounts_.at(app), *ledger_.node(id).site);
}

void Root::set_condition(NodeId id, NodeCondition condition) {
  if (!is_listed(id)) return;
  if (!condition.open) {
    evict_reservation(id);
    // A job that only this node could hold gives up its claim to headroom.
    offers_.on_demand();
  }
  ledger_.set_condition(id, std::move(condition));
  offers_.on_change(id);
}

void Root::update_device(NodeId id, const wire::DeviceReport& report) {
  if (!is_listed(id)) return;
  ledger_.update_device(id, report);
  if (report.state == DeviceState::unhealthy) evict_reservation(id);
  if (report.state == DeviceState::free) offers_.on_change(id);
}

void Root::advise(NodeId id, wire::DeviceAdvice advice) {
  if (is_listed(id)) ledger_.advise(id, std::move(advice));
}

void Root::leave(NodeId id, bool forget) {
  if (!is_listed(id)) return;
  evict_reservation(id);
  for (const auto& holds = ledger_.node(id).holds; !holds.empty();) {
    const Revoked revoked{{id, holds.front().serial}, holds.front().number};
    tell(holds.front().app, accounts_.at(holds.front().app), revoked);
    release(revoked.id);
  }
  ledger_.leave(id, forget);
}

std::vector<std::string> Root::reload(Config config) {
  auto warnings = prepare_reload(ledger_, config);
  ledger_.reconfigure(std::make_shared<const Config>(std::move(config)));
  for (NodeId id = 0; id < ledger_.nodes().size(); ++id) {
    if (!ledger_.look_up_rack(id)) continue;
    evict_reservation(id);
    announce_site(id);
  }
  return warnings;
}

void Root::declare_label(std::string_view label, bool exclusive) {
  ledger_.declare_label(label, exclusive);
}

void Root::refresh() {
  ledger_.refresh();
  offers_.on_demand();
}

Intake Root::open(const Submission& submission) {
  const auto& restored = submission.restored;
  if (restored) {
    ledger_.recall(*submission.job);
  } else if (submission.job && waits_for_nodes(ledger_, *submission.job)) {
    ledger_.anticipate(submission.job->label, submission.job->resources);
  }
  auto intake = take_in(ledger_, submission, restored ? restored->app : last_app_ + 1);
  accounts_[intake.admission.app] = {.leaf = intake.leaf,
                                     .names_hosts = intake.names_hosts,
                                     .wishes = intake.applicant.constraints.devices};
  if (restored) rebook(*restored, intake);
  return intake;
}

void Root::rebook(const Restored& restored, Intake& intake) {
  for (const auto& [task, node, devices] : restored.holdings) {
    const Charge charge{restored.app, intake.leaf, ledger_.node(node).partition, task,
                        intake.applicant.size};
    intake.admission.grants[task] = {node, ledger_.rebook(node, charge, devices).serial};
    intake.applicant.held.push_back(charge.partition);
    ++accounts_.at(restored.app).holdings;
  }
}

void Root::confirm(AppId app) {
  auto& account = accounts_.at(app);
  account.confirmed = true;
  last_app_ = std::max(last_app_, app);
  ledger_.count_application(account.leaf, +1);
  if (account.names_hosts) naming_hosts_.insert(app);
}

void Root::close(AppId app) {
  auto& account = accounts_.at(app);
  for (NodeId id = 0; account.holdings > 0; ++id) {
    const auto& node = ledger_.node(id);
    if (node.reservation && node.reservation->app == app) evict_reservation(id);
    for (auto at = node.holds.size(); at-- > 0;) {
      if (node.holds[at].app == app) release({id, node.holds[at].serial});
    }
  }
  if (account.confirmed) ledger_.count_application(account.leaf, -1);
  naming_hosts_.erase(app);
  if (!account.news.empty()) last_news_.emplace_back(app, std::move(account.news));
  accounts_.erase(app);
}

void Root::expect(const Adjustment& adjustment) {
  for (const auto& [place, change] : adjustment.places) {
    const auto node = change > 0 ? ledger_.find_node(place) : std::nullopt;
    if (node) offers_.on_change(*node);
  }
}

void Root::release(GrantId id) {
  const auto charge = ledger_.release(id);
  if (!charge) return;
  --accounts_.at(charge->app).holdings;
  note_freed(*charge, std::nullopt);
  offers_.on_release(id.node);
}

bool Root::commit(NodeId node, const Proposal& proposal) {
  if (proposal.refused) return false;
  auto& account = accounts_.at(proposal.app);
  if (proposal.traded) {
    tell(proposal.app, account, Unreserved{unreserve(*proposal.traded).number});
    offers_.on_change(*proposal.traded);
  }

  if (proposal.spare) offers_.on_change(*proposal.spare);
  ledger_.note_claim(account.leaf, ledger_.node(node).partition, {});

  const Charge charge{proposal.app, account.leaf, ledger_.node(node).partition, proposal.number,
                      proposal.size};
  switch (proposal.kind) {
    case Proposal::Kind::fulfil:
      unreserve(node);
      [[fallthrough]];
    case Proposal::Kind::grant:
      grant(node, charge, proposal, account);
      return account.names_hosts;
    case Proposal::Kind::reserve:
      ledger_.reserve(node, {charge, proposal.priority}, account.wishes);
      ++account.holdings;
      tell(proposal.app, account, Reserved{proposal.number, proposal.priority});
      break;
    case Proposal::Kind::drop:
      tell(proposal.app, account, Unreserved{unreserve(node).number});
      break;
  }
  return false;
}

void Root::grant(NodeId node, const Charge& charge, const Proposal& proposal, Account& account) {
  const auto& hold = ledger_.grant(node, charge, account.wishes);
  ledger_.add_pending(account.leaf, proposal.asked_in, -1, Resource{} - charge.size);
  ++account.holdings;
  tell(proposal.app, account,
       Grant{.id = {node, hold.serial},
             .number = proposal.number,
             .priority = proposal.priority,
             .level = proposal.level,
             .site = ledger_.node(node).site,
             .size = charge.size,
             .devices = hold.devices});
}

void Root::note(const Turn::Step& step, const Pass& pass) {
  if (step.visit.purpose == Visit::Purpose::reservation) return;
  ledger_.note_claim(step.leaf, ledger_.node(step.visit.node).partition, pass.claim);
}

void Root::apply(const LeafReport& report) {
  for (PartitionId id = 0; id < report.pending.size(); ++id) {
    const auto& share = ledger_.share(report.leaf, id);
    const auto& [containers, amount] = report.pending[id];
    // Less demand can unblock those behind it, as more can use idle nodes.
    if (containers != share.waiting) offers_.on_demand();
    if (containers < share.waiting) ledger_.note_claim(report.leaf, id, {});
    ledger_.add_pending(report.leaf, id, containers - share.waiting, amount - share.pending);
  }
  for (const auto app : report.activated) {
    tell(app, accounts_.at(app), Activated{});
    offers_.on_demand();
  }
  for (const auto node : report.unreserved) {
    const auto reservation = unreserve(node);
    tell(reservation.app, accounts_.at(reservation.app), Unreserved{reservation.number});
  }
}

Reservation Root::unreserve(NodeId node) {
  const auto reservation = ledger_.unreserve(node);
  --accounts_.at(reservation.app).holdings;
  return reservation;
}

void Root::evict_reservation(NodeId node) {
  if (!ledger_.node(node).reservation) return;
  const auto reservation = unreserve(node);
  note_freed(reservation, node);
  tell(reservation.app, accounts_.at(reservation.app), Unreserved{reservation.number});
  offers_.on_demand();
}

void Root::note_freed(const Charge& charge, std::optional<NodeId> reserved_on) {
  if (charge.leaf >= freed_.size()) freed_.resize(charge.leaf + 1);
  freed_[charge.leaf].push_back({charge.app, charge.partition, reserved_on, charge.size});
}

std::vector<Freed> Root::take_freed(QueueId leaf) {
  return leaf < freed_.size() ? std::exchange(freed_[leaf], {}) : std::vector<Freed>{};
}

void Root::tell(AppId app, Account& account, Event event) {
  if (account.news.empty()) with_news_.push_back(app);
  account.news.push_back(std::move(event));
}

Root::News Root::take_news() {
  auto news = std::exchange(last_news_, {});
  for (const auto app : with_news_) {
    const auto found = accounts_.find(app);
    if (found != accounts_.end()) news.emplace_back(app, std::exchange(found->second.news, {}));
  }
  with_news_.clear();
  return news;
}

}  // namespace heddle
