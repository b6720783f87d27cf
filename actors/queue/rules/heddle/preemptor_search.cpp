#include "actors/queue/rules/heddle/preemptor_search.hpp"

#include "actors/queue/gang/gang_placer.hpp"
#include "actors/queue/preempt/balance.hpp"
#include "actors/queue/rules/heddle/victim_selector.hpp"

namespace heddle {
namespace {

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
    const auto& demand = app.foremost();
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
    return !app.gang && !app.has_containers && demand.reservations.empty() &&
           constraints.avoided.empty() && constraints.required.empty() &&
           !constraints.allow_gpu_nodes && constraints.devices.gpu_model.empty();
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

std::optional<Plan> next_preemption(const Leaf& leaf, Review& review) {
  PreemptorSearch search{leaf, review};
  const auto& order = leaf.app_order().wanting();
  for (auto next = review.from_rank ? order.after(*review.from_rank) : order.begin();
       next != RankedApps::end() && ++review.examined < limits::nodes_examined; ++next) {
    review.from_rank = next.position();
    if (auto plan = search.plan_for(**next)) return plan;
  }
  return std::nullopt;
}

}  // namespace heddle
