#include "actors/queue/gang/gang_placer.hpp"

#include "actors/queue/admit/feasibility.hpp"
#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/leaf.hpp"
#include "actors/queue/preempt/balance.hpp"

namespace heddle {
namespace {

// Later promises wait their turn, but keep the devices that were chosen for them.
Room room_for_promise(const Ledger& ledger, const NodeBook& node, const Earmark& own) {
  auto room = Room::free(ledger, node);
  for (const auto& other : node.earmarks) {
    if (!other.promised || other.app == own.app) continue;
    if (&other < &own) {
      room.set_aside(other);
    } else {
      room.set_aside(other.devices);
    }
  }
  return room;
}

}  // namespace

Seeker::Seeker(const Leaf& leaf, const Tenant& tenant, const Demand& demand, PartitionId partition,
               TimePoint now)
    : leaf_{leaf},
      ledger_{leaf.ledger()},
      tenant_{tenant},
      demand_{demand},
      pledge_{ledger_.pledge(tenant.id)},
      charge_{.app = tenant.id, .leaf = leaf.id(), .partition = partition, .size = demand.size},
      now_{now} {}

// Nodes

std::optional<Locality> Seeker::level_on(const NodeBook& node) const {
  if (!node.takes_offers() || node.partition != charge_.partition ||
      excluded(ledger_, node, demand_.size, tenant_.constraints)) {
    return std::nullopt;
  }
  const Delay delay{ledger_.config().locality, ledger_.node_count(), now_};
  return delay.level(demand_, {.missed = std::numeric_limits<std::int64_t>::max()}, *node.site);
}

Berth Seeker::berth(NodeId id, std::int64_t members) const {
  return {id, members, demand_.at(ledger_.node(id).site->host).count > 0};
}

Berths Seeker::usable_nodes() const {
  Berths berths;
  for (NodeId id = 0; id < ledger_.nodes().size(); ++id) {
    const auto& node = ledger_.node(id);
    if (fits_in(ledger_, demand_.size, node.total) && level_on(node))
      berths.push_back(berth(id, 0));
  }
  return berths;
}

Room Seeker::room_on(const NodeBook& node) const {
  const auto own = std::ranges::find(node.earmarks, tenant_.id, &Earmark::app);
  if (own == node.earmarks.end())
    return Room::open(ledger_, node, access_for(ledger_, node, tenant_.timing.lifetime, now_));
  if (!own->promised) return Room::open(ledger_, node, {.held = true});
  return room_for_promise(ledger_, node, *own);
}

Berths Seeker::free_berths() const {
  Berths berths;
  for (NodeId id = 0; id < ledger_.nodes().size(); ++id) {
    const auto& node = ledger_.node(id);
    if (!fits_in(ledger_, demand_.size, node.free) || !level_on(node)) continue;
    if (const auto members = room_on(node).capacity(demand_.size, wishes()); members > 0)
      berths.push_back(berth(id, members));
  }
  return berths;
}

// Limits

const Resource& Seeker::used_by_user() const {
  return std::as_const(*tenant_.user).usage[charge_.partition].used;
}

std::optional<Resource> Seeker::user_limit() const {
  const auto base =
      leaf_.users().base_limit(charge_.partition, charge_.partition != demand_.partition);
  return base ? std::optional{leaf_.users().limit(*base, *tenant_.user)} : std::nullopt;
}

Seeker::Limit Seeker::limit() const {
  const auto own = pledge_ ? pledge_->whole() : Resource{};
  if (!shortfall(whole(), room_under_maxima(ledger_, leaf_.id(), charge_.partition) + own)
           .is_zero())
    return Limit::queue;

  // The limit grows with what users have, so a gang has only to begin below it, as one task does.
  const auto& calculator = ledger_.calculator();
  const auto limit = user_limit();
  const auto cap = user_cap(ledger_, leaf_.id(), charge_.partition, tenant_.user->name);
  const bool over = (limit && calculator.less(*limit, used_by_user())) ||
                    (cap && calculator.less(*cap, used_by_user() + whole() - demand_.size));
  const auto members = tenant_.at_once(demand_);
  return over || within_user_maximum(members) < members ? Limit::user : Limit::none;
}

bool Seeker::crowds_its_user() const {
  const auto limit = user_limit();
  const auto cap = user_cap(ledger_, leaf_.id(), charge_.partition, tenant_.user->name);
  const auto& calculator = ledger_.calculator();
  if (cap && calculator.less(*cap, whole() - demand_.size)) return false;  // It waits for a reload.
  return limit && calculator.less(*limit, used_by_user() + whole());
}

std::int64_t Seeker::count_within_maximum(const Resource& held, std::int64_t most) const {
  const auto room = ledger_.queues()[leaf_.id()].maximum_per_user - held;
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (demand_.size[lane] > 0)
      most = std::clamp<std::int64_t>(room[lane] / demand_.size[lane], 0, most);
  }
  return most;
}

Resource Seeker::held_by_user() const {
  return tenant_.user->used() - tenant_.reserved[charge_.partition];
}

Resource Seeker::promised_to_user() const {
  Resource promised;
  for (const auto& [app, pledge] : ledger_.pledges()) {
    const auto& charge = pledge.charge;
    if (pledge.is_promise() && charge.leaf == leaf_.id() && charge.partition == charge_.partition &&
        leaf_.tenants().at(app).user == tenant_.user) {
      promised += pledge.whole();
    }
  }
  return promised;
}

std::int64_t Seeker::within_user_maximum(std::int64_t most) const {
  return count_within_maximum(held_by_user(), most);
}

std::int64_t Seeker::user_allowance(std::int64_t most) const {
  const auto promised = promised_to_user();
  most = count_within_maximum(held_by_user() + promised, most);
  auto limit = user_limit();
  if (!limit) return most;
  // By the time that the queue has its guarantee, each user who asks may have a part of that.
  const auto& calculator = ledger_.calculator();
  auto part = scale(ledger_.share(leaf_.id(), charge_.partition).guarantee,
                    fdiv(1, std::max<std::int64_t>(leaf_.users().active(), 1)));
  if (const auto cap = user_cap(ledger_, leaf_.id(), charge_.partition, tenant_.user->name))
    part = calculator.lesser(part, *cap);
  limit = calculator.greater(*limit, part);

  auto used = used_by_user() - tenant_.reserved[charge_.partition] + promised;
  std::int64_t allowed = 0;
  for (; allowed < most && !calculator.less(*limit, used); used += demand_.size) ++allowed;
  return allowed;
}

// Plans

Plan Seeker::plan(Plan::Kind kind) const {
  return {
      .kind = kind, .charge = charge_, .priority = demand_.priority, .asked_in = demand_.partition};
}

Berths Seeker::pack(const Berths& berths) const {
  auto choices = fewest_racks(ledger_, berths, demand_.wanted());
  if (choices.empty()) return {};
  return fewest_nodes(std::move(choices.front()), demand_.wanted());
}

std::optional<Plan> Seeker::start_gang() const {
  auto start = plan(Plan::Kind::start);
  for (const auto& [id, members, preferred] : pack(free_berths())) {
    auto room = room_on(ledger_.node(id));
    for (auto left = members; left > 0; --left)
      start.placements.push_back({id, room.take(demand_.size, wishes())});
  }
  if (start.placements.empty()) return std::nullopt;
  return start;
}

Plan Seeker::start_on(NodeId id) const {
  auto start = plan(Plan::Kind::start);
  start.level = level_on(ledger_.node(id)).value();
  start.placements.push_back({id, room_on(ledger_.node(id)).take(demand_.size, wishes())});
  return start;
}

std::optional<Seeker::Forecast> Seeker::forecast() const {
  const auto outlook = Outlook::likely(ledger_, now_);
  std::map<NodeId, std::int64_t> capacities;
  std::multimap<TimePoint, Berth> gains;
  for (const auto& usable : usable_nodes()) {
    const auto& node = ledger_.node(usable.node);
    auto room = Room::unbooked(ledger_, node);
    std::int64_t members = 0;
    const auto note = [&](TimePoint when) {
      const auto before = std::exchange(members, room.capacity(demand_.size, wishes()));
      if (members > before) gains.emplace(when, Berth{usable.node, members - before});
    };
    note(now_);
    for (const auto* hold : outlook.departures(node)) {
      room.vacate(*hold);
      note(std::max(outlook.end_of(*hold), now_));
    }
  }

  Forecast forecast{plan(Plan::Kind::pledge), now_};
  std::int64_t total = 0;
  for (const auto& [when, gain] : gains) {
    if (total >= demand_.wanted() && when > forecast.ready) break;
    forecast.ready = when;
    capacities[gain.node] += gain.members;
    total += gain.members;
  }
  Berths berths;
  for (const auto& [id, members] : capacities) berths.push_back(berth(id, members));

  for (const auto& [id, members, preferred] : pack(berths)) {
    if (overtakes_holds(ledger_.node(id))) forecast.certain = false;
    auto room = Room::unbooked(ledger_, ledger_.node(id));
    for (const auto* hold : outlook.departures(ledger_.node(id))) {
      if (room.capacity(demand_.size, wishes()) >= members) break;
      room.vacate(*hold);
      forecast.certain = forecast.certain && hold->tenure.ends_by != never;
    }
    for (auto left = members; left > 0; --left)
      forecast.hold.placements.push_back({id, room.take(demand_.size, wishes())});
  }
  if (forecast.hold.placements.empty()) return std::nullopt;
  return forecast;
}

}  // namespace heddle
