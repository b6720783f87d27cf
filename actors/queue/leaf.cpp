#include "actors/queue/leaf.hpp"

#include <utility>

#include "actors/queue/admit/time_limits.hpp"
#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/allocate/reservations.hpp"
#include "actors/queue/gang/gangs.hpp"
#include "actors/queue/preempt/reviewer.hpp"
#include "heddle/error.hpp"

namespace heddle {
namespace {

/// A native job's only priority, and a master's.
constexpr int first_priority = 0;

}  // namespace

void Leaf::change(Tenant& tenant, Demand& demand, auto edit) {
  const auto count_pending = [&](int sign) {
    pending_[demand.partition].containers += sign * demand.wanted();
    pending_[demand.partition].amount += demand.size * (sign * demand.wanted());
  };
  const bool was_outstanding = demand.outstanding();
  count_pending(-1);
  edit();
  count_pending(+1);

  if (!demand.outstanding()) {
    demand.counters.first_declined.reset();
    if (!tenant.outstanding()) set_asking(tenant, false);
  } else if (!was_outstanding && tenant.user->active_applications > 0) {
    set_asking(tenant, true);
  }
  line_up(tenant);
}

Leaf::Answer Leaf::offer(const Visit& visit) {
  update_avoidance();
  if (visit.purpose == Visit::Purpose::reservation) return offer_reserved(visit);

  const Judge judge{ledger_, id_, users_, visit};
  if (judge.is_open() && !lineup_.all().empty()) remember_limit(visit.limit);
  Claims claims{ledger_, id_, judge};
  std::size_t vain_steps = 0;

  // A leaf at its limit stops at the first application, wanting or not, that cannot trade.
  const auto& line = judge.is_open() ? lineup_.wanting() : lineup_.all();
  for (auto next = line.begin(); next != RankedLine::end() && !claims.close_leaf();
       step(next, vain_steps, judge, claims)) {
    auto& tenant = **next;
    if (tenant.barred || claims.hold_back(tenant)) {
      ++vain_steps;
      continue;
    }
    if (tenant.gang) {
      if (auto plan = offer_to_gang(*this, tenant, judge)) return commit(std::move(*plan));
      claim_for_gang(*this, tenant, judge, claims);
      continue;
    }
    const auto verdict = judge.consider(tenant);
    if (verdict.kind == Verdict::Kind::queue_full) break;
    heed(verdict, tenant, judge);
    if (verdict.proposes()) return commit(tenant, verdict, judge, visit.node);
    if (verdict.kind == Verdict::Kind::user_limit) ++vain_steps;
    claims.note(tenant, verdict);
  }
  return Pass{claims.sum()};
}

void Leaf::step(RankedLine::Iterator& next, std::size_t& vain_steps, const Judge& judge,
                const Claims& claims) {
  ++next;
  if (!lineup_.is_worth_a_leap(vain_steps) || !judge.is_open() || next == RankedLine::end()) return;
  vain_steps = 0;
  next = lineup_.leap(next.position(), [&](const Cohorts::Traits& traits, const Tenant& member) {
    return claims.hold_back(member) || (traits.is_plain && judge.has_full_user(member));
  });
}

void Leaf::heed(const Verdict& verdict, Tenant& tenant, const Judge& judge) {
  if (!judge.is_open()) remember_limit(judge.visit().limit);
  for (const auto& [at, counters] : verdict.effects) tenant.demands[at].counters = counters;
  if (verdict.kind == Verdict::Kind::locality_wait && judge.visit().counts) ++missed_opportunities_;
}

Proposal Leaf::commit(Tenant& tenant, const Verdict& verdict, const Judge& judge, NodeId node) {
  auto& demand = tenant.demand(verdict.demand->priority);
  const bool reserves = verdict.kind == Verdict::Kind::reserve;
  Proposal proposal{.kind = reserves ? Proposal::Kind::reserve : Proposal::Kind::grant,
                    .refused = !judge.commits(tenant, verdict),
                    .level = verdict.level,
                    .access = verdict.access,
                    .app = tenant.id,
                    .priority = demand.priority,
                    .asked_in = demand.partition,
                    .size = demand.size};
  if (proposal.refused) return proposal;

  if (demand.places.empty()) proposal.movable_within = &tenant.constraints;
  proposal.last_resort = is_last_resort(tenant);
  if (verdict.traded) proposal.traded = verdict.traded->node;
  if (reserves) {
    add_reservation(tenant, demand, make_reservation(ledger_, node, demand.size, verdict.traded));
  }
  if (proposal.traded) {
    const auto& traded = *ledger_.node(*proposal.traded).reservation;
    free({tenant.id, traded.partition, proposal.traded, traded.size});
  }
  proposal.number = ++tenant.last_number;
  charge(*tenant.user, ledger_.node(node).partition, demand.size);
  if (!reserves)
    proposal.spare = withdraw_granted(tenant, demand, ledger_.node(node), verdict.level);
  return proposal;
}

Reviewed Leaf::review(Review review) {
  update_avoidance();
  auto plan = continue_review(*this, review);
  if (plan) plan = commit(std::move(*plan));
  return {review, std::move(plan)};
}

Plan Leaf::commit(Plan plan) {
  if (plan.kind != Plan::Kind::start) return plan;
  auto& tenant = tenants_.at(plan.charge.app);
  auto& demand = tenant.demand(plan.priority);
  plan.charge.number = tenant.last_number + 1;
  plan.last_resort = is_last_resort(tenant);
  for (const auto& placement : plan.placements) {
    ++tenant.last_number;
    charge(*tenant.user, plan.charge.partition, demand.size);
    plan.spare = withdraw_granted(tenant, demand, ledger_.node(placement.node), plan.level);
  }
  return plan;
}

Leaf::Answer Leaf::offer_reserved(const Visit& visit) {
  const auto& node = ledger_.node(visit.node);
  const auto& reservation = *node.reservation;
  auto& tenant = tenants_.at(reservation.app);
  auto& demand = tenant.demand(reservation.priority);
  Proposal proposal{.kind = Proposal::Kind::drop,
                    .app = tenant.id,
                    .priority = demand.priority,
                    .number = reservation.number,
                    .asked_in = demand.partition,
                    .size = reservation.size};
  if (has_too_many_reservations(ledger_, demand) || demand.size != reservation.size ||
      !is_still_allowed(ledger_, reservation, demand) || tenant.barred ||
      !shortfall(demand.size,
                 ledger_.queues()[id_].maximum_per_user - tenant.user->used() + demand.size)
           .is_zero()) {
    free({tenant.id, reservation.partition, visit.node, reservation.size});
    return proposal;
  }
  if (!tenant.constraints.allows(*node.site)) return Pass{};

  if (visit.counts) ++demand.counters.missed;
  const Delay delay{ledger_.config().locality, ledger_.node_count(), visit.now};
  const auto level = delay.level(demand, demand.counters, *node.site, true);
  if (!level) return Pass{};
  proposal.access = {.reserved = true, .held = true};
  if (!Room::open(ledger_, node, proposal.access).fits(demand.size, tenant.constraints.devices)) {
    if (visit.counts) ++demand.renewals;
    return Pass{};
  }

  proposal.kind = Proposal::Kind::fulfil;
  proposal.level = *level;
  proposal.last_resort = is_last_resort(tenant);
  remove_reservation(tenant, visit.node, reservation.partition);
  proposal.spare = withdraw_granted(tenant, demand, node, *level);
  return proposal;
}

std::optional<NodeId> Leaf::withdraw_granted(Tenant& tenant, Demand& demand, const NodeBook& node,
                                             Locality level) {
  tenant.waits_for_master = false;
  tenant.running_memory += demand.size[lane::memory];
  // A native job withdraws all the places of the task that it binds.
  if (!tenant.native) demand.withdraw_places(*node.site, level);
  if (demand.wanted() > 1 && ranks_stand_still()) {
    --demand.anywhere.count;
    --pending_[demand.partition].containers;
    pending_[demand.partition].amount -= demand.size;
  } else {
    change(tenant, demand, [&] { --demand.anywhere.count; });
  }
  if (!has_too_many_reservations(ledger_, demand)) return std::nullopt;
  return demand.reservations.back().node;
}

void Leaf::add_reservation(Tenant& tenant, Demand& demand, const Demand::Reserved& reserved) {
  demand.reservations.push_back(reserved);
  demand.renewals = 0;
  tenant.reserved[ledger_.node(reserved.node).partition] += reserved.size;
  line_up(tenant);
}

void Leaf::remove_reservation(Tenant& tenant, NodeId node, PartitionId partition) {
  for (auto& demand : tenant.demands) {
    const auto found = std::ranges::find(demand.reservations, node, &Demand::Reserved::node);
    if (found == demand.reservations.end()) continue;
    tenant.reserved[partition] -= found->size;
    demand.reservations.erase(found);
    demand.renewals = 0;
  }
}

void Leaf::free(const Freed& freed) {
  auto& tenant = tenants_.at(freed.app);
  charge(*tenant.user, freed.partition, Resource{} - freed.size);
  if (freed.reserved_on) {
    remove_reservation(tenant, *freed.reserved_on, freed.partition);
  } else {
    tenant.running_memory -= freed.size[lane::memory];
    if (!ranks_stand_still()) line_up(tenant);
  }
}

void Leaf::admit(Applicant applicant) {
  const auto* known = users_.find(applicant.user);
  if (auto refusal = application_limit_reached(ledger_, id_, known, applicant.user);
      refusal && !applicant.restored) {
    throw Error{*refusal};
  }
  auto& tenant = tenants_[applicant.app];
  tenant.id = applicant.app;
  tenant.user = &users_.enter(applicant.user);
  rank(*tenant.user);
  tenant.priority = applicant.priority;
  tenant.native = applicant.native;
  tenant.gang = applicant.gang;
  tenant.timing = applicant.timing;
  tenant.waits_for_master = applicant.has_master && applicant.held.empty();
  tenant.constraints = std::move(applicant.constraints);
  for (const auto& [partition, size] : applicant.held) {
    charge(*tenant.user, partition, size);
    tenant.running_memory += size[lane::memory];
  }

  if (applicant.native) {
    tenant.demands.push_back({.partition = applicant.partition, .size = applicant.size});
    activate(tenant);
    return;
  }
  tenant.master = applicant.size;
  tenant.master_partition = applicant.partition;
  if (!applicant.held.empty()) return activate(tenant);
  inactive_.emplace(-std::int64_t{tenant.priority}, tenant.id);
  if (ledger_.node_count() > 0) activate_waiting();
  if (applicant.has_master && !applicant.asks_for_master) {
    const Request master{
        first_priority, applicant.size, applicant.partition, {{std::string{anywhere}, 1}}};
    ask(tenant.id, {&master, 1});
  }
}

void Leaf::ask(AppId app, std::span<const Request> requests) {
  auto& tenant = tenants_.at(app);
  std::vector<int> cancelled;
  for (const auto& request : requests) {
    auto& demand = tenant.demand(request.priority);
    change(tenant, demand, [&] { demand.replace(request); });
    if (std::ranges::find(request.counts, anywhere, &Ask::Count::place) != request.counts.end()) {
      cancelled.push_back(request.priority);
    }
  }
  for (const auto priority : cancelled) {
    if (auto& demand = tenant.demand(priority); !demand.outstanding()) demand.forget_places();
  }
}

void Leaf::adjust(AppId app, const Adjustment& adjustment) {
  auto& tenant = tenants_.at(app);
  auto& demand = tenant.demand(first_priority);
  change(tenant, demand, [&] { demand.adjust(adjustment); });
  while (adjustment.tasks < 0 && std::ssize(demand.reservations) > demand.wanted())
    give_up_reservation(tenant, demand.reservations.back().node);
  if (!adjustment.avoided) return;

  tenant.avoidance.replace(*adjustment.avoided);
  update_avoidance(tenant);
  if (tenant.avoidance.is_empty()) {
    avoiding_.erase(app);
  } else {
    avoiding_.insert(app);
  }
  give_up_disallowed_reservations(tenant);
}

void Leaf::give_up_reservation(Tenant& tenant, NodeId node) {
  free({tenant.id, ledger_.node(node).reservation->partition, node, tenant.demands.front().size});
  report_.unreserved.push_back(node);
}

void Leaf::give_up_disallowed_reservations(Tenant& tenant) {
  for (const auto& reserved : std::vector{tenant.demands.front().reservations}) {
    if (!tenant.constraints.allows(*ledger_.node(reserved.node).site))
      give_up_reservation(tenant, reserved.node);
  }
}

void Leaf::match_places(Tenant& tenant) {
  tenant.avoidance.lift(tenant.constraints);
  tenant.constraints.match(ledger_.hosts());
  if (!tenant.native) return;
  if (!tenant.avoidance.is_empty()) update_avoidance(tenant);
  give_up_disallowed_reservations(tenant);
}

void Leaf::update_avoidance() {
  if (avoiding_.empty() ||
      std::exchange(avoidance_edition_, ledger_.edition()) == ledger_.edition())
    return;
  for (const auto app : avoiding_) update_avoidance(tenants_.at(app));
}

void Leaf::update_avoidance(Tenant& tenant) {
  if (tenant.avoidance.apply(ledger_, need_of(tenant, tenant.demands.front()),
                             tenant.constraints)) {
    tenant.prospects = {};
    tenant.last_look = {};
  }
}

bool Leaf::is_last_resort(Tenant& tenant) {
  if (!tenant.native) return false;
  update_avoidance(tenant);
  return tenant.avoidance.is_last_resort();
}

void Leaf::revise(const Revised& revised) {
  auto& tenant = tenants_.at(revised.app);
  tenant.priority = revised.priority;
  tenant.timing = revised.timing.value_or(tenant.timing);
  line_up(tenant);
}

void Leaf::learn(RecentUsage usage, TimePoint now) {
  standings_.learn(std::move(usage));
  for (auto& user : users_.all()) {
    standings_.observe(user, now);
    rank(user);
  }
}

void Leaf::blacklist(AppId app, std::span<const std::string> add,
                     std::span<const std::string> remove) {
  auto& tenant = tenants_.at(app);
  for (const auto& name : add) tenant.constraints.avoid.add(name);
  for (const auto& name : remove) tenant.constraints.avoid.remove(name);
  match_places(tenant);
}

void Leaf::finish(AppId app) {
  auto& tenant = tenants_.at(app);
  if (std::exchange(tenant.active, false)) {
    lineup_.remove(tenant);
    --tenant.user->active_applications;
    masters_[tenant.master_partition] -= tenant.master;
    tenant.user->masters[tenant.master_partition] -= tenant.master;
  }
  inactive_.erase({-std::int64_t{tenant.priority}, app});
  // In YARN, the application still counts as asking while its successors are activated.
  activate_waiting();
  for (auto& demand : tenant.demands) change(tenant, demand, [&] { demand.anywhere.count = 0; });
  users_.leave(*tenant.user);
  avoiding_.erase(app);
  tenants_.erase(app);
}

void Leaf::refresh() {
  remember_limit(Headroom{ledger_, unlabelled, false}.limit_of(id_));
  users_.refresh();
  for (auto& user : users_.all()) rank(user);
  const bool hosts_changed =
      std::exchange(hosts_edition_, ledger_.hosts_edition()) != ledger_.hosts_edition();
  for (auto& [id, tenant] : tenants_) {
    if (hosts_changed && tenant.constraints.names_places()) match_places(tenant);
    line_up(tenant);
  }
  activate_waiting();
}

LeafReport Leaf::report() {
  report_.leaf = id_;
  for (PartitionId id = 0; id < pending_.size(); ++id) report_.pending.push_back(pending_[id]);
  return std::exchange(report_, {});
}

bool Leaf::ranks_stand_still() const {
  const auto order = ledger_.queues()[id_].config->application_order;
  return order == ApplicationOrder::fifo || order == ApplicationOrder::least_used;
}

void Leaf::line_up(Tenant& tenant) {
  const auto& config = *ledger_.queues()[id_].config;
  tenant.barred = tenant.native && is_above_maximum_time(config, tenant.timing);
  if (tenant.active) lineup_.place(tenant, config.application_order);
}

void Leaf::charge(User& user, PartitionId partition, const Resource& amount) {
  users_.add_used(user, partition, amount);
  user.unserved_since.reset();
  user.overdue = false;
  rank(user);
}

void Leaf::rank(User& user) {
  if (standings_.decide_order()) lineup_.set_standing(user, standings_.of(user));
}

void Leaf::set_asking(Tenant& tenant, bool asking) {
  if (std::exchange(tenant.asking, asking) != asking) {
    users_.count_asking(*tenant.user, asking ? 1 : -1);
  }
}

MasterLimits Leaf::master_limits_for(const Tenant& tenant) const {
  return master_limits(ledger_, id_, tenant, seen_, users_.active());
}

void Leaf::activate(Tenant& tenant) {
  tenant.active = true;
  ++tenant.user->active_applications;
  masters_[tenant.master_partition] += tenant.master;
  tenant.user->masters[tenant.master_partition] += tenant.master;
  line_up(tenant);
  report_.activated.push_back(tenant.id);
}

void Leaf::activate_waiting() {
  const auto& calculator = ledger_.calculator();
  for (auto entry = inactive_.begin(); entry != inactive_.end();) {
    auto& tenant = tenants_.at(entry->second);
    const auto limits = master_limits_for(tenant);
    const auto& in_leaf = masters_[tenant.master_partition];
    const auto& of_user = tenant.user->masters[tenant.master_partition];
    if (in_leaf.is_zero() || (calculator.fits(in_leaf + tenant.master, limits.leaf) &&
                              calculator.fits(of_user + tenant.master, limits.user))) {
      activate(tenant);
      entry = inactive_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void Leaf::remember_limit(const Resource& limit) {
  const auto& calculator = ledger_.calculator();
  seen_ = calculator.lesser(calculator.down(ledger_.share(id_, unlabelled).maximum), limit);
}

}  // namespace heddle
