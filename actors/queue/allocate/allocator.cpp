#include "actors/queue/allocate/allocator.hpp"

namespace heddle {
namespace {

using Kind = Decision::Kind;

constexpr Resource no_excess{};

/// Whether the request has more containers to find than it has reservations for.
bool wants_more(const Ledger& ledger, QueueId leaf, const Demand& demand) {
  const auto unreserved = demand.anywhere.count - std::ssize(demand.reservations);
  return unreserved > 0 || ledger.rules().extra_reservations(ledger, leaf, demand) + unreserved > 0;
}

/// The oldest of the request's reservations that is at least `need`.
const Demand::Reserved* reservation_to_trade(const Ledger& ledger, const Demand& demand,
                                             const Resource& need) {
  for (const auto& reservation : demand.reservations) {
    if (ledger.calculator().fits(need, reservation.size)) return &reservation;
  }
  return nullptr;
}

/// A container that does not fit a node may reserve it, so that smaller ones cannot starve it.
bool worth_reserving(const Ledger& ledger, const SchedulerNode& node, const Resource& size,
                     const DeviceWishes& wishes) {
  return !node.reservation && node.nominated.empty() &&
         fits_in(ledger, size, healthy_capacity(ledger, node, wishes)) &&
         ledger.rules().may_reserve(ledger, node, size, wishes);
}

/// Whether another node has room for a task, and boards that hold the bitstream that `offered`
/// lacks. That node's next offer is seconds away, and programming takes minutes.
bool loaded_board_is_free_elsewhere(const Ledger& ledger, const SchedulerNode& offered,
                                    const Resource& size, const Constraints& constraints) {
  const auto& wishes = constraints.devices;
  if (wishes.bitstream.empty()) return false;

  const auto is_loaded = [&](const SchedulerNode& node) {
    const auto boards = std::ranges::count_if(node.devices.all(), [&](const auto& device) {
      return device.report.bitstream == wishes.bitstream && device.available() == whole_device;
    });
    return boards * ledger.kinds().unit(lane::fpga) >= size[lane::fpga];
  };
  const auto would_take_it = [&](const SchedulerNode& node) {
    return is_loaded(node) && node.takes_offers() && !node.reservation &&
           node.partition == offered.partition && !excluded(ledger, node, size, constraints) &&
           Room::open(ledger, node).fits(size, wishes);
  };
  return !is_loaded(offered) && std::ranges::any_of(ledger.nodes(), would_take_it);
}

}  // namespace

Allocator::Allocator(const Ledger& ledger, QueueId leaf, const Users& users, const NodeOffer& offer)
    : ledger_{ledger},
      leaf_{leaf},
      users_{users},
      offer_{offer},
      node_{ledger.node(offer.node)},
      borrowing_{offer.purpose == NodeOffer::Purpose::borrowing},
      looking_{ledger.config().reservations_keep_looking},
      has_user_maximum_{!ledger.queues()[leaf].config->maximum_per_user.empty()},
      headroom_{ledger, node_.partition, borrowing_},
      gate_{headroom_.gate(leaf, offer.limit)},
      open_{headroom_.passes(gate_, {})},
      delay_{ledger.config().locality, ledger.node_count(), offer.now} {}

Decision Allocator::consider(const SchedulerApp& app) const {
  Decision decision;
  if (!open_ && !headroom_.passes(gate_, app.reserved[unlabelled])) {
    decision.kind = Kind::queue_full;
  } else if (!users_.is_over_limit(*app.user, node_.partition, borrowing_)) {
    consider_demands(app, no_excess, decision);
  } else if (const auto excess = user_excess(app)) {
    consider_demands(app, *excess, decision);
  } else {
    decision.kind = Kind::user_limit;
  }
  return decision;
}

bool Allocator::has_full_user(const SchedulerApp& app) const {
  return users_.is_over_limit(*app.user, node_.partition, borrowing_) && !user_excess(app);
}

void Allocator::consider_demands(const SchedulerApp& app, const Resource& excess,
                                 Decision& decision) const {
  for (const auto& demand : app.demands) {
    if (demand.outstanding() && !consider_within_maximum(app, demand, excess, decision)) break;
  }
}

bool Allocator::consider_within_maximum(const SchedulerApp& app, const Demand& demand,
                                        const Resource& excess, Decision& decision) const {
  if (borrowing_ && app.waits_for_master) return false;
  if (demand.partition != (borrowing_ ? unlabelled : node_.partition)) return true;

  decision.demand = &demand;
  if (!has_user_maximum_) return consider(app, demand, excess, decision);
  const auto above = users_.above_maximum(*app.user, demand.size);
  // One of its own reservations may make way.
  if (shortfall(above, looking_ ? app.reserved[node_.partition] : Resource{}).is_zero()) {
    return consider(app, demand, max_each(excess, above), decision);
  }
  decision.kind = Kind::user_maximum;
  return false;
}

std::optional<Resource> Allocator::user_excess(const SchedulerApp& app) const {
  if (!looking_) return std::nullopt;
  const User& user = *app.user;
  const auto partition = ledger_.rules().users_judged_unlabelled ? unlabelled : node_.partition;
  const auto running = user.usage[partition].used - app.reserved[partition];
  const auto limit = user_limit(user).value();
  if (ledger_.calculator().less(limit, running)) return std::nullopt;
  return user.usage[node_.partition].used - limit;
}

bool Allocator::consider(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                         Decision& decision) const {
  if (!looking_ && !wants_more(ledger_, leaf_, demand)) {
    decision.kind = Kind::has_reservations;
    return true;
  }
  if (!headroom_.fits(demand.size, gate_.headroom) &&
      !(looking_ && headroom_.fits(demand.size, gate_.headroom + app.reserved[node_.partition]))) {
    decision.kind = Kind::no_headroom;
    return false;
  }

  auto& counters =
      decision.effects.emplace_back(&demand - app.demands.data(), demand.counters).second;
  if (demand.partition == unlabelled && offer_.counts) ++counters.borrowing_offers;
  if (borrowing_ && counters.borrowing_offers < ledger_.node_count()) {
    decision.kind = Kind::borrowing_wait;
    return false;
  }
  if (excluded(ledger_, node_, demand.size, app.constraints)) {
    decision.kind = Kind::excluded;
    return false;
  }
  return weigh_node(app, demand, excess, counters, decision);
}

bool Allocator::weigh_node(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                           Demand::Counters& counters, Decision& decision) const {
  if (offer_.counts) ++counters.missed;
  if (const auto level = delay_.level(demand, counters, *node_.site)) {
    decision.level = *level;
    try_node(app, demand, excess, decision);
  } else {
    decision.kind = Kind::locality_wait;
    if (!counters.first_declined) counters.first_declined = offer_.now;
  }

  if (decision.proposes() &&
      loaded_board_is_free_elsewhere(ledger_, node_, demand.size, app.constraints)) {
    decision.kind = Kind::locality_wait;
    return false;
  }
  if (decision.proposes()) {
    counters = delay_.after_proposal(counters, decision.level);
    if (node_.partition == unlabelled) counters.borrowing_offers = 0;
    return false;
  }
  if (!Delay::is_strict(demand, *node_.site)) return false;
  counters.missed = demand.counters.missed;
  if (decision.kind == Kind::locality_wait) decision.kind = Kind::excluded;
  return true;
}

void Allocator::try_node(const SchedulerApp& app, const Demand& demand, const Resource& excess,
                         Decision& decision) const {
  const auto& calculator = ledger_.calculator();
  const auto& wishes = app.constraints.devices;
  const auto& size = demand.size;
  decision.kind = Kind::no_room;
  if (!fits_in(ledger_, size, node_.total)) return;

  const auto need = ledger_.rules().lack(calculator, size, gate_.headroom, excess);
  const bool is_short = looking_ && calculator.any_positive(need);
  const bool wants = wants_more(ledger_, leaf_, demand);

  if (has_room_for(app, size, decision.access)) {
    const bool must_trade = is_short || (looking_ && !wants);
    if (must_trade) decision.traded = reservation_to_trade(ledger_, demand, is_short ? need : size);
    decision.kind = must_trade && !decision.traded ? Kind::has_reservations : Kind::grant;
  } else if (worth_reserving(ledger_, node_, size, wishes)) {
    if (wants && !is_short) {
      decision.kind = Kind::reserve;
    } else if (ledger_.rules().outruns_reservation(ledger_, node_, demand, wishes)) {
      reserve_spare(app, demand, is_short, decision);
    }
  }
}

bool Allocator::has_room_for(const SchedulerApp& app, const Resource& size, Access& access) const {
  const auto& wishes = app.constraints.devices;
  if (Room::open(ledger_, node_).fits(size, wishes)) return true;
  if (!app.timing.lifetime || !fits_in(ledger_, size, node_.free)) return false;
  access = access_for(ledger_, node_, app.timing.lifetime, offer_.now);
  return Room::open(ledger_, node_, access).fits(size, wishes);
}

void Allocator::reserve_spare(const SchedulerApp& app, const Demand& demand, bool is_short,
                              Decision& decision) const {
  const auto& newest = demand.reservations.back();
  const bool has_spare = std::ssize(demand.reservations) > demand.wanted();
  const bool within_limits = !is_short && commits(app, decision);
  if (has_spare || !within_limits) decision.traded = &newest;
  const bool makes_headroom = ledger_.node(newest.node).partition == node_.partition;
  if (within_limits || (makes_headroom && commits(app, decision))) {
    decision.kind = Kind::reserve;
  } else {
    decision.traded = nullptr;
  }
}

bool Allocator::commits(const SchedulerApp& app, const Decision& decision) const {
  const auto traded = decision.traded ? decision.traded->size : Resource{};
  const User& user = *app.user;
  if (users_.is_over_limit(user, node_.partition, borrowing_) &&
      ledger_.calculator().less(user_limit(user).value(),
                                user.usage[node_.partition].used - traded)) {
    return false;
  }
  if (has_user_maximum_ && !users_.above_maximum(user, decision.demand->size - traded).is_zero())
    return false;
  return headroom_.admits(leaf_, decision.demand->size, traded);
}

}  // namespace heddle
