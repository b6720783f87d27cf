#include "actors/queue/preempt/victim_selector.hpp"

#include <tuple>

#include "actors/queue/preempt/preemption_plan.hpp"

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
    auto leaner = takeover_;
    std::vector<Takeover::Bid> accepted;
    bool for_headroom = false;
    for (std::int64_t placed = 0; placed < suit_.tasks; ++placed) {
      if (!suit_.gang && !takeover_.claim(1)) break;
      for_headroom = for_headroom || takeover_.victims().size() > plan.victims.size();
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
      accepted.push_back(*bid);
    }
    // Room that a victim for the sake of a maximum has left is not in the bids.
    const bool is_whole = std::ssize(accepted) == suit_.tasks && !for_headroom;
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
  bool use_spare_room(std::vector<Takeover::Bid>& accepted) {
    if (accepted.size() < 2) return false;
    const auto roomy = accepted.back().node;
    const auto is_alone = [](const Victim& victim) { return victim.size() == 1; };
    std::set<NodeId> relied_on;
    bool has_moved = false;
    for (auto at = accepted.size(); at-- > 0;) {
      const auto& bid = accepted[at];
      if (!relied_on.insert(bid.node).second || bid.node == roomy || bid.victims.empty() ||
          !std::ranges::all_of(bid.victims, is_alone)) {
        continue;
      }
      auto spare = takeover_.bid(roomy);
      if (!spare || !spare->victims.empty()) break;
      takeover_.accept(*spare);
      relied_on.erase(bid.node);
      accepted.erase(accepted.begin() + static_cast<std::ptrdiff_t>(at));
      accepted.push_back(std::move(*spare));
      has_moved = true;
    }
    return has_moved;
  }

  /// False if the bids do not stand by themselves, as when a queue's maximum calls for victims.
  bool replay(const std::vector<Takeover::Bid>& bids, Takeover& takeover) const {
    for (const auto& bid : bids) {
      const auto victims = takeover.victims().size();
      if (!suit_.gang && (!takeover.claim(1) || takeover.victims().size() > victims)) return false;
      takeover.accept(bid);
    }
    return takeover.is_fair();
  }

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
