#include "actors/queue/root.hpp"

#include <utility>

#include <fmt/core.h>

#include "actors/queue/admit/requests.hpp"
#include "actors/queue/leaf.hpp"
#include "actors/queue/preempt/promises.hpp"
#include "actors/queue/reload.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

AppInfo terms_of(const NewApp& new_app, const JobSpec* job) {
  AppInfo info{new_app.user, new_app.priority, new_app.gang};
  if (job == nullptr) return info;
  info.grace = job->grace;
  info.preemptible = job->preemptible || job->signal != 0 || job->grace;
  return info;
}

}  // namespace

std::optional<QueueId> Root::leaf_of(AppId app) const {
  const auto found = accounts_.find(app);
  return found == accounts_.end() ? std::nullopt : std::optional{found->second.leaf};
}

std::span<const AppId> Root::affordable_to_explain(std::span<const AppId> apps) const {
  std::size_t cost_of_one = 1;
  for (const auto& node : ledger_.nodes()) cost_of_one += 1 + node.allocations.size() / 8;
  return apps.first(std::min(apps.size(), 1 + limits::nodes_examined / cost_of_one));
}

void Root::join(NodeId id, const wire::NodeSpec& spec, bool recalled) {
  if (!recalled && !spec.label.empty() && !ledger_.config().labels_enabled) {
    throw Error{
        fmt::format("the node has the label {}, but {}", quote(spec.label), labels_are_off)};
  }
  ledger_.join(id, spec);
  unsettle(id);
  announce_site(id);
  look_up_namesakes(spec.name);
}

void Root::look_up_rack(NodeId id) {
  if (!ledger_.look_up_rack(id)) return;
  evict_reservation(id);
  announce_site(id);
}

void Root::look_up_namesakes(const std::string& host) {
  if (ledger_.config().racks.empty()) return;
  for (const auto& node : ledger_.hosts().namesakes(host)) look_up_rack(ledger_.id_of(node));
}

void Root::announce_site(NodeId id) {
  for (const auto app : naming_hosts_) tell(app, accounts_.at(app), *ledger_.node(id).site);
}

void Root::set_condition(NodeId id, NodeCondition condition) {
  if (!is_listed(id)) return;
  watch_for(id, condition.expected);
  if (!condition.open) {
    unsettle(id);
    // A job that only this node could hold gives up its claim to headroom.
    offers_.on_demand();
  }
  ledger_.set_condition(id, std::move(condition));
  offers_.on_change(id);
  reviews_.on_demand();
}

void Root::update_device(NodeId id, const wire::DeviceReport& report) {
  if (!is_listed(id)) return;
  ledger_.update_device(id, report);
  if (report.state == DeviceState::unhealthy) unsettle(id);
  if (report.state != DeviceState::free) return;
  offers_.on_change(id);
  on_room(id);
}

void Root::advise(NodeId id, wire::DeviceAdvice advice) {
  if (is_listed(id)) ledger_.advise(id, std::move(advice));
}

void Root::leave(NodeId id, bool forget) {
  if (!is_listed(id)) return;
  watch_for(id, false);
  unsettle(id);
  for (const auto& allocations = ledger_.node(id).allocations; !allocations.empty();)
    revoke({id, allocations.front().serial});
  const auto host = ledger_.node(id).name();
  ledger_.leave(id, forget);
  if (forget) look_up_namesakes(host);
}

void Root::revoke(GrantId id) {
  const auto& allocation = *ledger_.find(id);
  tell(allocation.app, accounts_.at(allocation.app), Revoked{id, allocation.number});
  release(id);
}

std::vector<std::string> Root::reload(Config config, TimePoint now) {
  auto warnings = prepare_reload(ledger_, config);
  const bool spared_long_work = ledger_.config().preemption.spares_long_work;
  ledger_.reconfigure(std::make_shared<const Config>(std::move(config)));
  if (!spared_long_work) spare_long_work(ledger_, now);
  for (NodeId id = 0; id < ledger_.nodes().size(); ++id) {
    look_up_rack(id);
    const auto& node = ledger_.node(id);
    if (const auto doubt = node.site ? ledger_.rack_ambiguity(node) : ""; !doubt.empty())
      warnings.push_back(fmt::format("node {}: {}", node.name(), doubt));
  }
  return warnings;
}

void Root::declare_label(std::string_view label, bool exclusive) {
  ledger_.declare_label(label, exclusive);
}

void Root::refresh() {
  ledger_.refresh();
  offers_.on_demand();
  reviews_.note_queues();
}

Intake Root::open(const Submission& submission, TimePoint now) {
  const auto& restored = submission.restored;
  if (restored) {
    ledger_.recall(*submission.job);
    for (const auto& holding : restored->holdings) {
      if (!holding.size.empty()) ledger_.recall({.resources = holding.size});
    }
  } else if (submission.job && waits_for_nodes(ledger_, *submission.job)) {
    ledger_.anticipate(submission.job->label, submission.job->resources);
  }
  auto intake = take_in(ledger_, submission, restored ? restored->app : last_app_ + 1);
  const auto& new_app = intake.new_app;
  accounts_[new_app.app] = {.leaf = intake.leaf,
                            .names_hosts = intake.names_hosts,
                            .native = submission.job != nullptr,
                            .has_containers = submission.has_containers,
                            .waits_for_master = new_app.has_master && !submission.has_containers,
                            .lifetime = new_app.timing.lifetime,
                            .wishes = new_app.constraints.devices};
  ledger_.enter(new_app.app, terms_of(new_app, submission.job.get()));
  if (new_app.native)
    packer_.note(new_app.size, new_app.constraints.devices, tasks_of(*submission.job));
  if (restored) rebook(*restored, intake, now);
  return intake;
}

// They run already, so they need not fit. Nobody knows how much of their time they have used.
void Root::rebook(const Restored& restored, Intake& intake, TimePoint now) {
  auto& account = accounts_.at(restored.app);
  if (intake.new_app.gang && restored.holdings.empty()) vigil_.keep_all(ledger_);
  for (const auto& [task, node, devices, amounts, priority, age] : restored.holdings) {
    const auto size =
        account.has_containers
            ? min_each(normalise(ledger_, ledger_.kinds().book(amounts)), ledger_.node(node).total)
            : intake.new_app.size;
    const Charge charge{restored.app, intake.leaf, ledger_.node(node).partition, task, size};
    // Its age is by the calendar, which may have been set since.
    const auto started = now - std::clamp<std::chrono::milliseconds>(age, {}, limits::time_limit);
    const auto& allocation =
        ledger_.grant({node, devices}, charge, {priority, account.is_master(priority), started});
    intake.admission.grants[task] = {node, allocation.serial};
    intake.new_app.held.emplace_back(charge.partition, size);
    ++account.holdings;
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
  drop_nomination(app);
  for (NodeId id = 0; account.holdings > 0; ++id) {
    const auto& node = ledger_.node(id);
    if (node.reservation && node.reservation->app == app) evict_reservation(id);
    for (auto at = node.allocations.size(); at-- > 0;) {
      if (node.allocations[at].app == app) release({id, node.allocations[at].serial});
    }
  }
  if (account.confirmed) ledger_.count_application(account.leaf, -1);
  naming_hosts_.erase(app);
  if (!account.news.empty()) last_news_.emplace_back(app, std::move(account.news));
  accounts_.erase(app);
  ledger_.strike(app);
}

void Root::expect(const Adjustment& adjustment) {
  if (adjustment.avoided) {
    offers_.on_demand();
    reviews_.on_demand();
  }
  for (const auto& [place, change] : adjustment.places) {
    const auto node = change > 0 ? ledger_.find_node(place) : std::nullopt;
    if (node) offers_.on_change(*node);
  }
}

std::optional<QueueId> Root::release(GrantId id, std::optional<TimePoint> ended) {
  const auto charge = ledger_.release(id, ended);
  if (!charge) return std::nullopt;
  --accounts_.at(charge->app).holdings;
  note_freed(*charge, std::nullopt);
  offers_.on_release(id.node);
  on_room(id.node);
  return charge->leaf;
}

bool Root::commit(const NodeOffer& offer, const Proposal& proposal) {
  if (proposal.refused) return false;
  const auto node = offer.node;
  auto& account = accounts_.at(proposal.app);
  if (proposal.traded) {
    tell(proposal.app, account, Unreserved{unreserve(*proposal.traded).number});
    offers_.on_change(*proposal.traded);
  }

  if (proposal.spare) offers_.on_change(*proposal.spare);
  ledger_.note_blocked(account.leaf, ledger_.node(node).partition, {});

  const Charge charge{proposal.app, account.leaf, ledger_.node(node).partition, proposal.number,
                      proposal.size};
  switch (proposal.kind) {
    case Proposal::Kind::fulfil:
      unreserve(node);
      [[fallthrough]];
    case Proposal::Kind::grant: {
      auto placement = place(node, proposal, account);
      if (proposal.access.reserved && ledger_.node(node).reservation)
        ledger_.lend_reservation(node);
      grant(std::move(placement), charge,
            {proposal.priority, proposal.asked_in, proposal.level, proposal.last_resort},
            offer.now);
      if (gang_hold_stale_) time_gang_hold();
      return account.names_hosts;
    }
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

Placement Root::place(NodeId offered, const Proposal& proposal, const Account& account) {
  const auto& node = ledger_.node(offered);
  if (node.devices.all().empty()) return {offered};
  // Only a native job says beforehand what it wants.
  if (!account.native || account.has_containers) packer_.note(proposal.size, account.wishes, 1);

  // Backfill uses room that would otherwise idle, and a board may hold the task's bitstream.
  const bool stays = proposal.movable_within == nullptr || proposal.access.reserved ||
                     proposal.access.held || !account.wishes.bitstream.empty();
  if (stays || !packer_.cares_about(node)) {
    return {offered,
            Room::open(ledger_, node, proposal.access).take(proposal.size, account.wishes)};
  }
  return packer_.place(offered, proposal.size, *proposal.movable_within,
                       [this](NodeId id) { return !offers_.is_due(id) && !vigil_.keeps(id); });
}

void Root::grant(Placement placement, const Charge& charge, const Basis& basis, TimePoint now) {
  auto& account = accounts_.at(charge.app);
  const auto node = placement.node;
  const auto& allocation =
      ledger_.grant(std::move(placement), charge,
                    {.priority = basis.priority,
                     .master = std::exchange(account.waits_for_master, false) ||
                               account.is_master(basis.priority),
                     .started = now,
                     .ends_by = account.lifetime ? now + *account.lifetime : never});
  ledger_.add_pending(account.leaf, basis.asked_in, -1, Resource{} - charge.size);
  ++account.holdings;
  const auto& failing_users = ledger_.node(node).condition.failing_users;
  tell(charge.app, account,
       Grant{.id = {node, allocation.serial},
             .number = charge.number,
             .priority = basis.priority,
             .level = basis.level,
             .site = ledger_.node(node).site,
             .size = charge.size,
             .devices = allocation.devices,
             .last_resort = basis.last_resort,
             .failing =
                 !failing_users.empty() && failing_users.contains(ledger_.info(charge.app).user)});
  if (ledger_.nominations().empty()) return;
  if (ledger_.nomination(charge.app) != nullptr) reviews_.on_demand();
  if (!ledger_.node(node).nominated.empty()) gang_hold_stale_ = true;
}

void Root::note(const Turn::Step& step, const Pass& pass) {
  if (step.offer.purpose == NodeOffer::Purpose::reservation) return;
  const auto partition = ledger_.node(step.offer.node).partition;
  // The offer for the label's own work came just before, and its claim stands.
  if (step.offer.purpose == NodeOffer::Purpose::borrowing && pass.blocked.app == 0 &&
      ledger_.share(step.leaf, partition).waiting > 0) {
    return;
  }
  ledger_.note_blocked(step.leaf, partition, pass.blocked);
}

void Root::apply(const LeafReport& report) {
  for (PartitionId id = 0; id < report.pending.size(); ++id) {
    const auto& share = ledger_.share(report.leaf, id);
    const auto& [containers, amount] = report.pending[id];
    // Less demand can unblock those behind it, as more can use idle nodes.
    if (containers != share.waiting) {
      offers_.on_demand();
      reviews_.on_demand();
    }
    if (containers < share.waiting) ledger_.note_blocked(report.leaf, id, {});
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
  if (!ledger_.node(node).nominated.empty()) {
    reviews_.on_room(node);
    time_gang_hold();
  }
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

void Root::pass_on_freed(Leaf& leaf) {
  if (leaf.id() >= freed_.size()) return;
  for (const auto& freed : freed_[leaf.id()]) leaf.free(freed);
  freed_[leaf.id()].clear();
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
