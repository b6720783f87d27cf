#include "actors/queue/preempt/victim_selector.hpp"

#include <tuple>

#include "actors/queue/preempt/preemption_plan.hpp"

namespace heddle {
namespace {

/// Places tasks one by one, each on the node where that is cheapest.
class VictimSelector {
 public:
  VictimSelector(const Ledger& ledger, const PreemptionRequest& request, PreemptionPlan preemption,
                 const NodeFits& nodes, std::size_t& examined)
      : ledger_{ledger},
        request_{request},
        preemption_{std::move(preemption)},
        examined_{examined} {
    for (const auto& fit : nodes) preferred_[fit.node] = fit.preferred;
  }

  /// A gang's tasks have been claimed already.
  Plan run() && {
    Plan plan{.kind = Plan::Kind::nominate, .nomination = request_.kind, .charge = request_.charge};
    auto leaner = preemption_;
    std::vector<PreemptionPlan::Option> accepted;
    bool for_headroom = false;
    for (std::int64_t placed = 0; placed < request_.tasks; ++placed) {
      if (!request_.gang && !preemption_.add_tasks(1)) break;
      for_headroom = for_headroom || preemption_.victims().size() > plan.victims.size();
      invite(placed == 0);
      const auto option = cheapest();
      if (!option) break;
      preemption_.accept(*option);
      if (!preemption_.is_fair()) break;

      const auto& victims = preemption_.victims();
      plan.victims.insert(plan.victims.end(), victims.begin() + std::ssize(plan.victims),
                          victims.end());
      plan.placements.push_back(preemption_.placements().back());
      enter(option->node, preemption_.option_on(option->node));
      accepted.push_back(*option);
    }
    // Room that a victim for the sake of a maximum has left is not in the options.
    const bool is_whole = std::ssize(accepted) == request_.tasks && !for_headroom;
    if (!is_whole || !use_spare_room(accepted)) return plan;
    if (replay(accepted, leaner)) {
      plan.victims = leaner.victims();
      plan.placements = leaner.placements();
    }
    return plan;
  }

 private:
  /// The last victim may leave more room than was still needed. Moves tasks there which had a
  /// victim of their own, and returns whether it moved any.
  bool use_spare_room(std::vector<PreemptionPlan::Option>& accepted) {
    if (accepted.size() < 2) return false;
    const auto roomy = accepted.back().node;
    const auto is_alone = [](const Victim& victim) { return victim.size() == 1; };
    std::set<NodeId> relied_on;
    bool has_moved = false;
    for (auto at = accepted.size(); at-- > 0;) {
      const auto& option = accepted[at];
      if (!relied_on.insert(option.node).second || option.node == roomy || option.victims.empty() ||
          !std::ranges::all_of(option.victims, is_alone)) {
        continue;
      }
      auto spare = preemption_.option_on(roomy);
      if (!spare || !spare->victims.empty()) break;
      preemption_.accept(*spare);
      relied_on.erase(option.node);
      accepted.erase(accepted.begin() + static_cast<std::ptrdiff_t>(at));
      accepted.push_back(std::move(*spare));
      has_moved = true;
    }
    return has_moved;
  }

  /// False if the options do not stand by themselves, as when a queue's maximum calls for victims.
  bool replay(const std::vector<PreemptionPlan::Option>& options,
              PreemptionPlan& preemption) const {
    for (const auto& option : options) {
      const auto victims = preemption.victims().size();
      if (!request_.gang && (!preemption.add_tasks(1) || preemption.victims().size() > victims))
        return false;
      preemption.accept(option);
    }
    return preemption.is_fair();
  }

  /// Whether there are victims, whether the node is not preferred, the victims' highest priority,
  /// their number, and the age of the oldest.
  using Cost = std::tuple<bool, bool, int, std::size_t, Age>;

  Cost cost_of(const PreemptionPlan::Option& option) const {
    std::size_t count = 0;
    auto priority = std::numeric_limits<int>::min();
    Age age{TimePoint::duration::min(), 0};
    for (const auto& victim : option.victims) {
      const auto dear = victim_cost(ledger_, *victim.front().allocation);
      count += victim.size();
      priority = std::max(priority, dear.first);
      age = std::max(age, dear.second);
    }
    return {count > 0, !preferred_.at(option.node), priority, count, age};
  }

  void enter(NodeId node, const std::optional<PreemptionPlan::Option>& option) {
    examined_ += 1 + ledger_.node(node).allocations.size();
    if (option) options_.emplace(cost_of(*option), node);
  }

  /// At first all nodes bid, and later those that a victim has left.
  void invite(bool all) {
    const auto& victims = preemption_.victims();
    std::set<NodeId> nodes;
    for (; victims_seen_ < victims.size(); ++victims_seen_) {
      if (const auto node = victims[victims_seen_].node; preferred_.contains(node))
        nodes.insert(node);
    }
    if (all) {
      for (const auto& [node, preferred] : preferred_) enter(node, preemption_.option_on(node));
    } else {
      for (const auto node : nodes) enter(node, preemption_.option_on(node));
    }
  }

  // Options go stale as queues run out of what they can spare, so the best is made afresh.
  std::optional<PreemptionPlan::Option> cheapest() {
    while (!options_.empty()) {
      const auto [cost, node] = options_.extract(options_.begin()).value();
      auto option = preemption_.option_on(node);
      if (option && cost_of(*option) <= cost) return option;
      enter(node, option);
    }
    return std::nullopt;
  }

  const Ledger& ledger_;
  const PreemptionRequest& request_;
  PreemptionPlan preemption_;
  std::size_t& examined_;
  std::map<NodeId, bool> preferred_;
  std::set<std::pair<Cost, NodeId>> options_;
  std::size_t victims_seen_ = 0;
};

std::optional<Plan> plan_for_gang(const Ledger& ledger, const PreemptionRequest& request,
                                  PreemptionPlan preemption, std::size_t& examined) {
  if (!preemption.add_tasks(request.tasks)) return std::nullopt;
  const auto plan_on = [&](const NodeFits& nodes) {
    return VictimSelector{ledger, request, preemption, nodes, examined}.run();
  };
  const auto is_whole = [&](const Plan& plan) {
    return std::ssize(plan.placements) == request.tasks;
  };
  auto anywhere = plan_on(request.nodes);
  if (!is_whole(anywhere)) return std::nullopt;

  // Each node is judged as if it were the only one, so the racks' sums may prove too hopeful.
  auto fits = request.nodes;
  for (auto& fit : fits) fit.members = std::ssize(plan_on({fit}).placements);
  std::erase_if(fits, [](const NodeFit& fit) { return fit.members == 0; });
  std::optional<Plan> best;
  for (const auto& choice : fewest_racks(ledger, fits, request.tasks)) {
    auto plan = plan_on(choice);
    if (is_whole(plan) && (!best || plan.victims.size() < best->victims.size()))
      best = std::move(plan);
  }
  return best ? best : anywhere;
}

}  // namespace

std::optional<Plan> plan_preemption(const Ledger& ledger, const PreemptionRequest& request,
                                    std::size_t& examined) {
  const Victims victims{ledger};
  PreemptionPlan preemption{ledger, request, victims};
  if (request.gang) return plan_for_gang(ledger, request, std::move(preemption), examined);
  auto plan = VictimSelector{ledger, request, std::move(preemption), request.nodes, examined}.run();
  if (plan.placements.empty()) return std::nullopt;
  return plan;
}

}  // namespace heddle
