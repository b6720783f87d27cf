#include "actors/queue/preempt/reviewer.hpp"

#include "actors/queue/allocate/blocked_headroom.hpp"
#include "actors/queue/gang/gang_placer.hpp"
#include "actors/queue/preempt/balance.hpp"
#include "actors/queue/preempt/victim_selector.hpp"

namespace heddle {
namespace {

/// Looks after one pledge: starts its tasks, moves it, or gives it up.
class Steward {
 public:
  Steward(const Leaf& leaf, const Pledge& pledge, const Demand& demand, Review& review)
      : ledger_{leaf.ledger()},
        pledge_{pledge},
        tenant_{leaf.tenants().at(pledge.charge.app)},
        demand_{demand},
        review_{review},
        seeker_{leaf, tenant_, demand, pledge.charge.partition, review.now} {}

  std::optional<Plan> plan() {
    if (auto needless = needless_earmarks(); !needless.empty()) {
      return Plan{.kind = Plan::Kind::withdraw,
                  .charge = pledge_.charge,
                  .placements = std::move(needless)};
    }
    if (!tenant_.gang) return start_task();
    if (auto start = start_gang()) return start;
    return review_.only == 0 && !pledge_.is_promise() ? move() : std::nullopt;
  }

 private:
  std::vector<Placement> needless_earmarks() const {
    const auto& [app, leaf, partition, number, size] = pledge_.charge;
    const bool borrows = partition != demand_.partition;
    const bool allowed =
        (borrows ? !ledger_.partitions()[partition].exclusive
                 : ledger_.share(leaf, partition).accessible) &&
        Headroom{ledger_, partition, borrows}.could_admit(leaf, size * tenant_.at_once(demand_));
    auto wanted = allowed && demand_.size == size && !tenant_.barred ? demand_.wanted() : 0;
    // Its user's other jobs may have started since.
    if (const auto most = seeker_.within_user_maximum(wanted); most < wanted)
      wanted = tenant_.gang ? 0 : most;

    std::vector<Placement> needless;
    for (const auto id : pledge_.nodes) {
      const bool is_usable = tenant_.gang || seeker_.level_on(ledger_.node(id));
      if (!is_usable || wanted-- <= 0) needless.push_back({id});
    }
    return needless;
  }

  /// Promises are not held up by what others have merely reserved.
  bool is_under_maxima(const Resource& amount) const {
    bool under = true;
    ledger_.queues().climb(pledge_.charge.leaf, [&](QueueId queue) {
      const auto partition = pledge_.charge.partition;
      const auto left =
          binding_maximum(ledger_, queue, partition) - ledger_.share(queue, partition).running();
      under = under && shortfall(amount, left).is_zero();
    });
    return under;
  }

  bool has_room(NodeId id) const {
    return seeker_.room_on(ledger_.node(id)).fits(demand_.size, tenant_.constraints.devices);
  }

  std::optional<Plan> start_task() {
    if (!is_under_maxima(demand_.size)) return std::nullopt;
    const auto promised =
        std::ranges::find_if(pledge_.nodes, [&](auto id) { return has_room(id); });
    if (promised != pledge_.nodes.end()) return seeker_.start_on(*promised);
    if (review_.only != 0) return std::nullopt;

    // Room that has come free elsewhere saves a victim.
    review_.examined += ledger_.nodes().size();
    const auto elsewhere = seeker_.free_berths();
    if (elsewhere.empty()) return std::nullopt;
    return seeker_.start_on(elsewhere.front().node);
  }

  std::optional<Plan> start_gang() {
    const bool within_limits = pledge_.is_promise() ? is_under_maxima(pledge_.whole())
                                                    : seeker_.limit() == Seeker::Limit::none;
    if (!within_limits) return std::nullopt;
    if (review_.only != 0 &&
        !std::ranges::all_of(pledge_.nodes, [&](auto id) { return has_room(id); })) {
      return std::nullopt;
    }
    review_.examined += ledger_.nodes().size();
    return seeker_.start_gang();
  }

  // Once backfill has been lent room until a known moment, no guess may put that at risk.
  std::optional<Plan> move() {
    const auto now = review_.now;
    if (now < pledge_.stays_until) return std::nullopt;
    const auto outlook = Outlook::likely(ledger_, now);
    auto ready = now;
    for (const auto id : pledge_.nodes)
      ready = std::max(ready, outlook.room_for_hold(ledger_.node(id)));
    if (ready == now) return std::nullopt;

    for (const auto& node : ledger_.nodes()) review_.examined += 1 + node.holds.size();
    auto forecast = seeker_.forecast();
    if (!forecast || (pledge_.ready != never && !forecast->certain)) return std::nullopt;
    if (forecast->ready - now >= (ready - now) / 2) return std::nullopt;
    return std::move(forecast->hold);
  }

  const Ledger& ledger_;
  const Pledge& pledge_;
  const Tenant& tenant_;
  const Demand& demand_;
  Review& review_;
  Seeker seeker_;
};

/// An application is served at its first priority that wants anything.
const Demand& foremost(const Tenant& tenant) {
  const auto found = std::ranges::find_if(tenant.demands, &Demand::outstanding);
  return found == tenant.demands.end() ? tenant.demands.front() : *found;
}

std::optional<Plan> see_to(const Leaf& leaf, const Pledge& pledge, Review& review) {
  ++review.examined;
  return Steward{leaf, pledge, foremost(leaf.tenants().at(pledge.charge.app)), review}.plan();
}

/// Looks for the applications that may preempt, in the order of the lineup.
class Advocate {
 public:
  Advocate(const Leaf& leaf, Review& review, bool spares_long_work = true)
      : leaf_{leaf},
        ledger_{leaf.ledger()},
        review_{review},
        priority_to_beat_{priority_to_beat(leaf, review)},
        spares_long_work_{spares_long_work} {}

  std::optional<Plan> plan_for(const Tenant& tenant) {
    const auto& demand = foremost(tenant);
    const auto* pledge = ledger_.pledge(tenant.id);
    const bool has_promise = pledge != nullptr && pledge->is_promise();
    const auto wanted = demand.wanted() - (has_promise ? std::ssize(pledge->nodes) : 0);
    if (wanted <= 0 || !ledger_.share(leaf_.id(), demand.partition).accessible) return std::nullopt;
    if (has_promise && pledge->charge.partition != demand.partition) return std::nullopt;

    std::vector<Pledge::Kind> kinds;
    if (is_entitled(leaf_, tenant, demand, review_.about_to_start))
      kinds.push_back(Pledge::Kind::guarantee);
    if (tenant.priority > priority_to_beat_) kinds.push_back(Pledge::Kind::priority);
    if (has_promise) std::erase_if(kinds, [&](auto kind) { return kind != pledge->kind; });
    if (kinds.empty() || is_known_hopeless(tenant, demand)) return std::nullopt;

    auto suit = suit_of(tenant, demand, wanted);
    if (!suit) return std::nullopt;
    for (const auto kind : kinds) {
      suit->kind = kind;
      if (auto plan = plan_preemption(ledger_, *suit, review_.examined)) return plan;
    }
    if (is_like_others(tenant, demand)) hopeless_.emplace_back(&demand, tenant.priority);
    return std::nullopt;
  }

 private:
  /// Nothing, if its user may have no more, or if it has only to wait for an offer.
  std::optional<Suit> suit_of(const Tenant& tenant, const Demand& demand, std::int64_t wanted) {
    const Seeker seeker{leaf_, tenant, demand, demand.partition, review_.now};
    if (tenant.gang && (seeker.limit() == Seeker::Limit::user || seeker.user_allowance(1) == 0))
      return std::nullopt;
    const auto tasks = tenant.gang ? wanted : seeker.user_allowance(wanted);
    if (tasks == 0) return std::nullopt;

    review_.examined += ledger_.nodes().size();
    std::int64_t fitting = 0;
    for (const auto& berth : seeker.free_berths()) fitting += berth.members;
    const auto* pledge = ledger_.pledge(tenant.id);
    const auto headroom = room_under_maxima(ledger_, leaf_.id(), demand.partition) +
                          tenant.reserved[demand.partition] +
                          (pledge ? pledge->whole() : Resource{});
    const auto at_once = tenant.at_once(demand);
    if (fitting >= at_once && shortfall(demand.size * at_once, headroom).is_zero()) {
      review_.about_to_start += demand.size * std::min(fitting, tasks);
      return std::nullopt;
    }
    return Suit{.charge = seeker.charge(),
                .wishes = tenant.constraints.devices,
                .tasks = tasks,
                .gang = tenant.gang,
                .nodes = seeker.usable_nodes(),
                .about_to_start = review_.about_to_start,
                .now = review_.now,
                .spares_long_work = spares_long_work_};
  }

  /// Only a job with a higher priority than this may preempt within the leaf. None may while
  /// promises under the guarantee stand, which its own might otherwise take the queue past.
  static int priority_to_beat(const Leaf& leaf, Review& review) {
    constexpr int unbeatable = std::numeric_limits<int>::max();
    if (!leaf.ledger().queues()[leaf.id()].config->priority_preemption) return unbeatable;
    review.examined += leaf.tenants().size();
    int lowest = unbeatable;
    for (const auto& [id, tenant] : leaf.tenants()) {
      const auto* pledge = leaf.ledger().pledge(id);
      if (pledge != nullptr && pledge->kind == Pledge::Kind::guarantee) return unbeatable;
      lowest = std::min(lowest, tenant.priority);
    }
    return lowest;
  }

  /// Whether nothing but its size and priority decides what it can preempt.
  static bool is_like_others(const Tenant& tenant, const Demand& demand) {
    const auto& constraints = tenant.constraints;
    return !tenant.gang && tenant.native && demand.reservations.empty() &&
           constraints.avoided.empty() && constraints.required.empty() &&
           !constraints.allow_gpu_nodes && constraints.devices.gpu_model.empty();
  }

  bool is_known_hopeless(const Tenant& tenant, const Demand& demand) const {
    return is_like_others(tenant, demand) && std::ranges::any_of(hopeless_, [&](const auto& entry) {
             const auto& [other, priority] = entry;
             return other->size == demand.size && other->partition == demand.partition &&
                    priority >= tenant.priority;
           });
  }

  const Leaf& leaf_;
  const Ledger& ledger_;
  Review& review_;
  int priority_to_beat_;
  bool spares_long_work_;
  std::vector<std::pair<const Demand*, int>> hopeless_;
};

}  // namespace

bool is_entitled(const Leaf& leaf, const Tenant& tenant, const Demand& demand,
                 const Resource& about_to_start) {
  Balance balance{leaf.ledger(), demand.partition};
  balance.add(leaf.id(), about_to_start + demand.size * tenant.at_once(demand));
  return balance.is_within_guarantee(leaf.id(), demand.size);
}

std::optional<Plan> plan_but_for_long_work(const Leaf& leaf, const Tenant& tenant, TimePoint now) {
  if (!leaf.ledger().config().preemption.spares_long_work) return std::nullopt;
  const auto plan = [&](bool spares_long_work) {
    Review review{.now = now};
    return Advocate{leaf, review, spares_long_work}.plan_for(tenant);
  };
  return plan(true) ? std::nullopt : plan(false);
}

std::optional<Plan> continue_review(const Leaf& leaf, Review& review) {
  const auto& ledger = leaf.ledger();
  if (review.only != 0) {
    const auto* pledge = ledger.pledge(review.only);
    return pledge == nullptr ? std::nullopt : see_to(leaf, *pledge, review);
  }

  const auto& pledges = ledger.pledges();
  for (auto next = pledges.lower_bound(review.from_pledge);
       !review.from_rank && next != pledges.end(); ++next) {
    if (next->second.charge.leaf != leaf.id()) continue;
    review.from_pledge = next->first;
    if (auto plan = see_to(leaf, next->second, review)) return plan;
  }

  if (ledger.follows_yarn() || !ledger.config().preemption.enabled) return std::nullopt;
  // An only queue has nobody to take its guarantee back from.
  const auto& queues = ledger.queues();
  if (queues.top_down().size() == 2 && !queues[leaf.id()].config->priority_preemption)
    return std::nullopt;
  Advocate advocate{leaf, review};
  const auto& line = leaf.lineup().wanting();
  for (auto next = review.from_rank ? line.after(*review.from_rank) : line.begin();
       next != RankedLine::end() && ++review.examined < limits::nodes_examined; ++next) {
    review.from_rank = next.position();
    if (auto plan = advocate.plan_for(**next)) return plan;
  }
  return std::nullopt;
}

}  // namespace heddle
