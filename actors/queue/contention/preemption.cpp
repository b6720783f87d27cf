#include "actors/queue/contention/preemption.hpp"

#include <tuple>

#include "actors/queue/contention/takeover.hpp"

namespace heddle {
namespace {

/// Places tasks one by one, each on the node where that is cheapest.
class Auction {
 public:
  Auction(const Ledger& ledger, const Suit& suit, Takeover takeover, const Berths& nodes,
          std::size_t& examined)
      : ledger_{ledger}, suit_{suit}, takeover_{std::move(takeover)}, examined_{examined} {
    for (const auto& berth : nodes) preferred_[berth.node] = berth.preferred;
  }

  /// A gang's tasks have been claimed already.
  Plan run() && {
    Plan plan{.kind = Plan::Kind::pledge, .pledge = suit_.kind, .charge = suit_.charge};
    for (std::int64_t placed = 0; placed < suit_.tasks; ++placed) {
      if (!suit_.gang && !takeover_.claim(1)) break;
      invite(placed == 0);
      const auto bid = cheapest();
      if (!bid) break;
      takeover_.accept(*bid);
      if (!takeover_.is_fair()) break;

      const auto& victims = takeover_.victims();
      plan.victims.insert(plan.victims.end(), victims.begin() + std::ssize(plan.victims),
                          victims.end());
      plan.placements.push_back(takeover_.placements().back());
      enter(bid->node, takeover_.bid(bid->node));
    }
    return plan;
  }

 private:
  /// Whether there are victims, whether the node is not preferred, the victims' highest priority,
  /// their number, and the age of the oldest.
  using Cost = std::tuple<bool, bool, int, std::size_t, Seniority>;

  Cost cost_of(const Takeover::Bid& bid) const {
    std::size_t count = 0;
    auto priority = std::numeric_limits<int>::min();
    Seniority age{TimePoint::duration::min(), 0};
    for (const auto& victim : bid.victims) {
      const auto dear = dearness(ledger_, *victim.front().hold);
      count += victim.size();
      priority = std::max(priority, dear.first);
      age = std::max(age, dear.second);
    }
    return {count > 0, !preferred_.at(bid.node), priority, count, age};
  }

  void enter(NodeId node, const std::optional<Takeover::Bid>& bid) {
    examined_ += 1 + ledger_.node(node).holds.size();
    if (bid) bids_.emplace(cost_of(*bid), node);
  }

  /// At first all nodes bid, and later those that a victim has left.
  void invite(bool all) {
    const auto& victims = takeover_.victims();
    std::set<NodeId> nodes;
    for (; victims_seen_ < victims.size(); ++victims_seen_) {
      if (const auto node = victims[victims_seen_].node; preferred_.contains(node))
        nodes.insert(node);
    }
    if (all) {
      for (const auto& [node, preferred] : preferred_) enter(node, takeover_.bid(node));
    } else {
      for (const auto node : nodes) enter(node, takeover_.bid(node));
    }
  }

  // Bids go stale as queues run out of what they can spare, so the best is made afresh.
  std::optional<Takeover::Bid> cheapest() {
    while (!bids_.empty()) {
      const auto [cost, node] = bids_.extract(bids_.begin()).value();
      auto bid = takeover_.bid(node);
      if (bid && cost_of(*bid) <= cost) return bid;
      enter(node, bid);
    }
    return std::nullopt;
  }

  const Ledger& ledger_;
  const Suit& suit_;
  Takeover takeover_;
  std::size_t& examined_;
  std::map<NodeId, bool> preferred_;
  std::set<std::pair<Cost, NodeId>> bids_;
  std::size_t victims_seen_ = 0;
};

std::optional<Plan> plan_for_gang(const Ledger& ledger, const Suit& suit, Takeover takeover,
                                  std::size_t& examined) {
  if (!takeover.claim(suit.tasks)) return std::nullopt;
  const auto plan_on = [&](const Berths& nodes) {
    return Auction{ledger, suit, takeover, nodes, examined}.run();
  };
  const auto is_whole = [&](const Plan& plan) { return std::ssize(plan.placements) == suit.tasks; };
  auto anywhere = plan_on(suit.nodes);
  if (!is_whole(anywhere)) return std::nullopt;

  // Each node is judged as if it were the only one, so the racks' sums may prove too hopeful.
  auto berths = suit.nodes;
  for (auto& berth : berths) berth.members = std::ssize(plan_on({berth}).placements);
  std::erase_if(berths, [](const Berth& berth) { return berth.members == 0; });
  std::optional<Plan> best;
  for (const auto& choice : fewest_racks(ledger, berths, suit.tasks)) {
    auto plan = plan_on(choice);
    if (is_whole(plan) && (!best || plan.victims.size() < best->victims.size()))
      best = std::move(plan);
  }
  return best ? best : anywhere;
}

}  // namespace

std::optional<Plan> plan_preemption(const Ledger& ledger, const Suit& suit, std::size_t& examined) {
  const Victims victims{ledger};
  Takeover takeover{ledger, suit, victims};
  if (suit.gang) return plan_for_gang(ledger, suit, std::move(takeover), examined);
  auto plan = Auction{ledger, suit, std::move(takeover), suit.nodes, examined}.run();
  if (plan.placements.empty()) return std::nullopt;
  return plan;
}

}  // namespace heddle
