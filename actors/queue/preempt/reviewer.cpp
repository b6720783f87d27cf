#include "actors/queue/preempt/reviewer.hpp"

#include "actors/queue/allocate/blocked_headroom.hpp"
#include "actors/queue/gang/gang_placer.hpp"
#include "actors/queue/preempt/balance.hpp"
#include "actors/queue/preempt/victim_selector.hpp"

namespace heddle {
namespace {

/// Looks after one nomination: starts its tasks, moves it, or gives it up.
class NominationUpdater {
 public:
  NominationUpdater(const Leaf& leaf, const Nomination& nomination, const Demand& demand,
                    Review& review)
      : ledger_{leaf.ledger()},
        nomination_{nomination},
        app_{leaf.apps().at(nomination.charge.app)},
        demand_{demand},
        review_{review},
        placer_{leaf, app_, demand, nomination.charge.partition, review.now} {}

  std::optional<Plan> plan() {
    if (auto needless = needless_slots(); !needless.empty()) {
      return Plan{.kind = Plan::Kind::withdraw,
                  .charge = nomination_.charge,
                  .placements = std::move(needless)};
    }
    if (!app_.gang) return start_task();
    if (auto start = start_gang()) return start;
    return review_.only == 0 && !nomination_.is_promise() ? move() : std::nullopt;
  }

 private:
  std::vector<Placement> needless_slots() const {
    const auto& [app, leaf, partition, number, size] = nomination_.charge;
    const bool borrows = partition != demand_.partition;
    const bool allowed =
        (borrows ? !ledger_.partitions()[partition].exclusive
                 : ledger_.share(leaf, partition).accessible) &&
        Headroom{ledger_, partition, borrows}.could_admit(leaf, size * app_.at_once(demand_));
    auto wanted = allowed && demand_.size == size && !app_.barred ? demand_.wanted() : 0;
    // Its user's other jobs may have started since.
    if (const auto most = placer_.within_user_maximum(wanted); most < wanted)
      wanted = app_.gang ? 0 : most;

    std::vector<Placement> needless;
    for (const auto id : nomination_.nodes) {
      const bool is_usable = app_.gang || placer_.level_on(ledger_.node(id));
      if (!is_usable || wanted-- <= 0) needless.push_back({id});
    }
    return needless;
  }

  /// Promises are not held up by what others have merely reserved.
  bool is_under_maxima(const Resource& amount) const {
    bool under = true;
    ledger_.queues().climb(nomination_.charge.leaf, [&](QueueId queue) {
      const auto partition = nomination_.charge.partition;
      const auto left =
          binding_maximum(ledger_, queue, partition) - ledger_.share(queue, partition).running();
      under = under && shortfall(amount, left).is_zero();
    });
    return under;
  }

  bool has_room(NodeId id) const {
    return placer_.room_on(ledger_.node(id)).fits(demand_.size, app_.constraints.devices);
  }

  std::optional<Plan> start_task() {
    if (!is_under_maxima(demand_.size)) return std::nullopt;
    const auto promised =
        std::ranges::find_if(nomination_.nodes, [&](auto id) { return has_room(id); });
    if (promised != nomination_.nodes.end()) return placer_.start_on(*promised);
    if (review_.only != 0) return std::nullopt;

    // Room that has come free elsewhere saves a victim.
    review_.examined += ledger_.nodes().size();
    const auto elsewhere = placer_.nodes_with_room();
    if (elsewhere.empty()) return std::nullopt;
    return placer_.start_on(elsewhere.front().node);
  }

  std::optional<Plan> start_gang() {
    const bool within_limits = nomination_.is_promise()
                                   ? is_under_maxima(nomination_.whole())
                                   : placer_.limit() == GangPlacer::Limit::none;
    if (!within_limits) return std::nullopt;
    if (review_.only != 0 &&
        !std::ranges::all_of(nomination_.nodes, [&](auto id) { return has_room(id); })) {
      return std::nullopt;
    }
    review_.examined += ledger_.nodes().size();
    return placer_.start_gang();
  }

  // Once backfill has been lent room until a known moment, no guess may put that at risk.
  std::optional<Plan> move() {
    const auto now = review_.now;
    if (now < nomination_.stays_until) return std::nullopt;
    const auto estimate = EndTimeEstimate::likely(ledger_, now);
    auto ready = now;
    for (const auto id : nomination_.nodes)
      ready = std::max(ready, estimate.room_for_hold(ledger_.node(id)));
    if (ready == now) return std::nullopt;

    for (const auto& node : ledger_.nodes()) review_.examined += 1 + node.allocations.size();
    auto forecast = placer_.forecast();
    if (!forecast || (nomination_.ready != never && !forecast->certain)) return std::nullopt;
    if (forecast->ready - now >= (ready - now) / 2) return std::nullopt;
    return std::move(forecast->hold);
  }

  const Ledger& ledger_;
  const Nomination& nomination_;
  const SchedulerApp& app_;
  const Demand& demand_;
  Review& review_;
  GangPlacer placer_;
};

/// An application is served at its first priority that wants anything.
const Demand& foremost(const SchedulerApp& app) {
  const auto found = std::ranges::find_if(app.demands, &Demand::outstanding);
  return found == app.demands.end() ? app.demands.front() : *found;
}

std::optional<Plan> see_to(const Leaf& leaf, const Nomination& nomination, Review& review) {
  ++review.examined;
  return NominationUpdater{leaf, nomination, foremost(leaf.apps().at(nomination.charge.app)),
                           review}
      .plan();
}

/// Looks for the applications that may preempt, in their order.
class PreemptorSearch {
 public:
  PreemptorSearch(const Leaf& leaf, Review& review, bool spares_long_work = true)
      : leaf_{leaf},
        ledger_{leaf.ledger()},
        review_{review},
        priority_to_beat_{priority_to_beat(leaf, review)},
        spares_long_work_{spares_long_work} {}

  std::optional<Plan> plan_for(const SchedulerApp& app) {
    const auto& demand = foremost(app);
    const auto* nomination = ledger_.nomination(app.id);
    const bool has_promise = nomination != nullptr && nomination->is_promise();
    const auto wanted = demand.wanted() - (has_promise ? std::ssize(nomination->nodes) : 0);
    if (wanted <= 0 || !ledger_.share(leaf_.id(), demand.partition).accessible) return std::nullopt;
    if (has_promise && nomination->charge.partition != demand.partition) return std::nullopt;

    std::vector<Nomination::Kind> kinds;
    if (is_entitled(leaf_, app, demand, review_.about_to_start))
      kinds.push_back(Nomination::Kind::guarantee);
    if (app.priority > priority_to_beat_) kinds.push_back(Nomination::Kind::priority);
    if (has_promise) std::erase_if(kinds, [&](auto kind) { return kind != nomination->kind; });
    if (kinds.empty() || is_known_hopeless(app, demand)) return std::nullopt;

    auto request = request_of(app, demand, wanted);
    if (!request) return std::nullopt;
    for (const auto kind : kinds) {
      request->kind = kind;
      if (auto plan = plan_preemption(ledger_, *request, review_.examined)) return plan;
    }
    if (is_like_others(app, demand)) hopeless_.emplace_back(&demand, app.priority);
    return std::nullopt;
  }

 private:
  /// Nothing, if its user may have no more, or if it has only to wait for an offer.
  std::optional<PreemptionRequest> request_of(const SchedulerApp& app, const Demand& demand,
                                              std::int64_t wanted) {
    const GangPlacer placer{leaf_, app, demand, demand.partition, review_.now};
    if (app.gang && (placer.limit() == GangPlacer::Limit::user || placer.user_allowance(1) == 0))
      return std::nullopt;
    const auto tasks = app.gang ? wanted : placer.user_allowance(wanted);
    if (tasks == 0) return std::nullopt;

    review_.examined += ledger_.nodes().size();
    std::int64_t fitting = 0;
    for (const auto& fit : placer.nodes_with_room()) fitting += fit.members;
    const auto* nomination = ledger_.nomination(app.id);
    const auto headroom = room_under_maxima(ledger_, leaf_.id(), demand.partition) +
                          app.reserved[demand.partition] +
                          (nomination ? nomination->whole() : Resource{});
    const auto at_once = app.at_once(demand);
    if (fitting >= at_once && shortfall(demand.size * at_once, headroom).is_zero()) {
      review_.about_to_start += demand.size * std::min(fitting, tasks);
      return std::nullopt;
    }
    return PreemptionRequest{.charge = placer.charge(),
                             .wishes = app.constraints.devices,
                             .tasks = tasks,
                             .gang = app.gang,
                             .nodes = placer.usable_nodes(),
                             .about_to_start = review_.about_to_start,
                             .now = review_.now,
                             .spares_long_work = spares_long_work_};
  }

  /// Only a job with a higher priority than this may preempt within the leaf. None may while
  /// promises under the guarantee stand, which its own might otherwise take the queue past.
  static int priority_to_beat(const Leaf& leaf, Review& review) {
    constexpr int unbeatable = std::numeric_limits<int>::max();
    if (!leaf.ledger().queues()[leaf.id()].config->priority_preemption) return unbeatable;
    review.examined += leaf.apps().size();
    int lowest = unbeatable;
    for (const auto& [id, app] : leaf.apps()) {
      const auto* nomination = leaf.ledger().nomination(id);
      if (nomination != nullptr && nomination->kind == Nomination::Kind::guarantee)
        return unbeatable;
      lowest = std::min(lowest, app.priority);
    }
    return lowest;
  }

  /// Whether nothing but its size and priority decides what it can preempt.
  static bool is_like_others(const SchedulerApp& app, const Demand& demand) {
    const auto& constraints = app.constraints;
    return !app.gang && app.native && demand.reservations.empty() && constraints.avoided.empty() &&
           constraints.required.empty() && !constraints.allow_gpu_nodes &&
           constraints.devices.gpu_model.empty();
  }

  bool is_known_hopeless(const SchedulerApp& app, const Demand& demand) const {
    return is_like_others(app, demand) && std::ranges::any_of(hopeless_, [&](const auto& entry) {
             const auto& [other, priority] = entry;
             return other->size == demand.size && other->partition == demand.partition &&
                    priority >= app.priority;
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

bool is_entitled(const Leaf& leaf, const SchedulerApp& app, const Demand& demand,
                 const Resource& about_to_start) {
  Balance balance{leaf.ledger(), demand.partition};
  balance.add(leaf.id(), about_to_start + demand.size * app.at_once(demand));
  return balance.is_within_guarantee(leaf.id(), demand.size);
}

std::optional<Plan> plan_but_for_long_work(const Leaf& leaf, const SchedulerApp& app,
                                           TimePoint now) {
  if (!leaf.ledger().config().preemption.spares_long_work) return std::nullopt;
  const auto plan = [&](bool spares_long_work) {
    Review review{.now = now};
    return PreemptorSearch{leaf, review, spares_long_work}.plan_for(app);
  };
  return plan(true) ? std::nullopt : plan(false);
}

std::optional<Plan> continue_review(const Leaf& leaf, Review& review) {
  const auto& ledger = leaf.ledger();
  if (review.only != 0) {
    const auto* nomination = ledger.nomination(review.only);
    return nomination == nullptr ? std::nullopt : see_to(leaf, *nomination, review);
  }

  const auto& nominations = ledger.nominations();
  for (auto next = nominations.lower_bound(review.from_nomination);
       !review.from_rank && next != nominations.end(); ++next) {
    if (next->second.charge.leaf != leaf.id()) continue;
    review.from_nomination = next->first;
    if (auto plan = see_to(leaf, next->second, review)) return plan;
  }

  if (ledger.follows_yarn() || !ledger.config().preemption.enabled) return std::nullopt;
  // An only queue has nobody to take its guarantee back from.
  const auto& queues = ledger.queues();
  if (queues.top_down().size() == 2 && !queues[leaf.id()].config->priority_preemption)
    return std::nullopt;
  PreemptorSearch search{leaf, review};
  const auto& line = leaf.app_order().wanting();
  for (auto next = review.from_rank ? line.after(*review.from_rank) : line.begin();
       next != RankedApps::end() && ++review.examined < limits::nodes_examined; ++next) {
    review.from_rank = next.position();
    if (auto plan = search.plan_for(**next)) return plan;
  }
  return std::nullopt;
}

}  // namespace heddle
