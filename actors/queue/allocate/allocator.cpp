#include "actors/queue/allocate/allocator.hpp"

#include "actors/queue/allocate/bitstreams.hpp"
#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/allocate/reservations.hpp"

namespace heddle {

using Kind = Verdict::Kind;

constexpr Resource no_excess{};

Judge::Judge(const Ledger& ledger, QueueId leaf, const Users& users, const Visit& visit)
    : ledger_{ledger},
      leaf_{leaf},
      users_{users},
      visit_{visit},
      node_{ledger.node(visit.node)},
      borrowing_{visit.purpose == Visit::Purpose::borrowing},
      looking_{ledger.config().reservations_keep_looking},
      has_user_maximum_{!ledger.queues()[leaf].config->maximum_per_user.empty()},
      headroom_{ledger, node_.partition, borrowing_},
      gate_{headroom_.gate(leaf, visit.limit)},
      open_{headroom_.passes(gate_, {})},
      delay_{ledger.config().locality, ledger.node_count(), visit.now} {}

Verdict Judge::consider(const Tenant& tenant) const {
  Verdict verdict;
  if (!open_ && !headroom_.passes(gate_, tenant.reserved[unlabelled])) {
    verdict.kind = Kind::queue_full;
  } else if (!users_.is_over_limit(*tenant.user, node_.partition, borrowing_)) {
    consider_demands(tenant, no_excess, verdict);
  } else if (const auto excess = user_excess(tenant)) {
    consider_demands(tenant, *excess, verdict);
  } else {
    verdict.kind = Kind::user_limit;
  }
  return verdict;
}

bool Judge::has_full_user(const Tenant& tenant) const {
  return users_.is_over_limit(*tenant.user, node_.partition, borrowing_) && !user_excess(tenant);
}

void Judge::consider_demands(const Tenant& tenant, const Resource& excess, Verdict& verdict) const {
  for (const auto& demand : tenant.demands) {
    if (demand.outstanding() && !consider_within_maximum(tenant, demand, excess, verdict)) break;
  }
}

bool Judge::consider_within_maximum(const Tenant& tenant, const Demand& demand,
                                    const Resource& excess, Verdict& verdict) const {
  if (borrowing_ && tenant.waits_for_master) return false;
  if (demand.partition != (borrowing_ ? unlabelled : node_.partition)) return true;

  verdict.demand = &demand;
  if (!has_user_maximum_) return consider(tenant, demand, excess, verdict);
  const auto above = users_.above_maximum(*tenant.user, demand.size);
  // One of its own reservations may make way.
  if (shortfall(above, looking_ ? tenant.reserved[node_.partition] : Resource{}).is_zero()) {
    return consider(tenant, demand, max_each(excess, above), verdict);
  }
  verdict.kind = Kind::user_maximum;
  return false;
}

std::optional<Resource> Judge::user_limit(const User& user) const {
  const auto& base = users_.base_limit(node_.partition, borrowing_);
  return base ? std::optional{users_.limit(*base, user)} : std::nullopt;
}

std::optional<Resource> Judge::user_excess(const Tenant& tenant) const {
  const User& user = *tenant.user;

  if (!looking_) return std::nullopt;

  // YARN looks at the unlabelled partition here, whatever the node's label.
  const auto partition = ledger_.follows_yarn() ? unlabelled : node_.partition;
  const auto running = user.usage[partition].used - tenant.reserved[partition];
  const auto limit = user_limit(user).value();
  if (ledger_.calculator().less(limit, running)) return std::nullopt;
  return user.usage[node_.partition].used - limit;
}

bool Judge::consider(const Tenant& tenant, const Demand& demand, const Resource& excess,
                     Verdict& verdict) const {
  if (!looking_ && !wants_more(ledger_, leaf_, demand)) {
    verdict.kind = Kind::has_reservations;
    return true;
  }
  if (!headroom_.fits(demand.size, gate_.headroom) &&
      !(looking_ &&
        headroom_.fits(demand.size, gate_.headroom + tenant.reserved[node_.partition]))) {
    verdict.kind = Kind::no_headroom;
    return false;
  }

  auto& counters =
      verdict.effects.emplace_back(&demand - tenant.demands.data(), demand.counters).second;
  if (demand.partition == unlabelled && visit_.counts) ++counters.borrowing_offers;
  if (borrowing_ && counters.borrowing_offers < ledger_.node_count()) {
    verdict.kind = Kind::borrowing_wait;
    return false;
  }
  if (excluded(ledger_, node_, demand.size, tenant.constraints)) {
    verdict.kind = Kind::excluded;
    return false;
  }
  return weigh_node(tenant, demand, excess, counters, verdict);
}

bool Judge::weigh_node(const Tenant& tenant, const Demand& demand, const Resource& excess,
                       Demand::Counters& counters, Verdict& verdict) const {
  if (visit_.counts) ++counters.missed;
  if (const auto level = delay_.level(demand, counters, *node_.site)) {
    verdict.level = *level;
    try_node(tenant, demand, excess, verdict);
  } else {
    verdict.kind = Kind::locality_wait;
    if (!counters.first_declined) counters.first_declined = visit_.now;
  }

  if (verdict.proposes() &&
      loaded_board_is_free_elsewhere(ledger_, node_, demand.size, tenant.constraints)) {
    verdict.kind = Kind::locality_wait;
    return false;
  }
  if (verdict.proposes()) {
    counters = delay_.after_proposal(counters, verdict.level);
    if (node_.partition == unlabelled) counters.borrowing_offers = 0;
    return false;
  }
  if (!Delay::is_strict(demand, *node_.site)) return false;
  counters.missed = demand.counters.missed;
  if (verdict.kind == Kind::locality_wait) verdict.kind = Kind::excluded;
  return true;
}

void Judge::try_node(const Tenant& tenant, const Demand& demand, const Resource& excess,
                     Verdict& verdict) const {
  const auto& calculator = ledger_.calculator();
  const auto& wishes = tenant.constraints.devices;
  const auto& size = demand.size;
  verdict.kind = Kind::no_room;
  if (!fits_in(ledger_, size, node_.total)) return;

  const auto need = ledger_.follows_yarn() ? calculator.greater(size - gate_.headroom, excess)
                                           : max_each(shortfall(size, gate_.headroom), excess);
  const bool is_short = looking_ && calculator.any_positive(need);
  const bool wants = wants_more(ledger_, leaf_, demand);

  if (has_room_for(tenant, size, verdict.access)) {
    const bool must_trade = is_short || (looking_ && !wants);
    if (must_trade) verdict.traded = reservation_to_trade(ledger_, demand, is_short ? need : size);
    verdict.kind = must_trade && !verdict.traded ? Kind::has_reservations : Kind::grant;
  } else if (worth_reserving(ledger_, node_, size, wishes)) {
    if (wants && !is_short) {
      verdict.kind = Kind::reserve;
    } else if (outruns_reservation(ledger_, node_, demand, wishes)) {
      hedge(tenant, demand, is_short, verdict);
    }
  }
}

bool Judge::has_room_for(const Tenant& tenant, const Resource& size, Access& access) const {
  const auto& wishes = tenant.constraints.devices;
  if (Room::open(ledger_, node_).fits(size, wishes)) return true;
  if (!tenant.timing.lifetime || !fits_in(ledger_, size, node_.free)) return false;
  access = access_for(ledger_, node_, tenant.timing.lifetime, visit_.now);
  return Room::open(ledger_, node_, access).fits(size, wishes);
}

void Judge::hedge(const Tenant& tenant, const Demand& demand, bool is_short,
                  Verdict& verdict) const {
  const auto& newest = demand.reservations.back();
  const bool has_spare = std::ssize(demand.reservations) > demand.wanted();
  const bool within_limits = !is_short && commits(tenant, verdict);
  if (has_spare || !within_limits) verdict.traded = &newest;
  const bool makes_headroom = ledger_.node(newest.node).partition == node_.partition;
  if (within_limits || (makes_headroom && commits(tenant, verdict))) {
    verdict.kind = Kind::reserve;
  } else {
    verdict.traded = nullptr;
  }
}

bool Judge::commits(const Tenant& tenant, const Verdict& verdict) const {
  const auto traded = verdict.traded ? verdict.traded->size : Resource{};
  const User& user = *tenant.user;
  if (users_.is_over_limit(user, node_.partition, borrowing_) &&
      ledger_.calculator().less(user_limit(user).value(),
                                user.usage[node_.partition].used - traded)) {
    return false;
  }
  if (has_user_maximum_ && !users_.above_maximum(user, verdict.demand->size - traded).is_zero())
    return false;
  return headroom_.admits(leaf_, verdict.demand->size, traded);
}

}  // namespace heddle
