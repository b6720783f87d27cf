#include "actors/queue/contention/ideal_shares.hpp"

#include <ranges>
#include <set>
#include <tuple>

namespace heddle {
namespace {

using Units = std::int64_t;

Units times(Units amount, double factor) {
  return static_cast<Units>(static_cast<double>(amount) * factor);
}

Units rounded_times(Units amount, double factor) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): as YARN rounds, and nothing here is negative.
  return static_cast<Units>(static_cast<double>(amount) * factor + 0.5);
}

/// One kind in one partition.
class Division {
 public:
  struct Standing {
    Units used = 0;
    Units guarantee = 0;
    Units maximum = 0;
    Units demand = 0;
    Units net = 0;
    Units loose = 0;  ///< Of what it has borrowed, the part that may be taken.
    Units ideal = 0;
    Units owed = 0;

    Units extra() const { return std::max<Units>(0, used - guarantee); }
  };

  Division(const Ledger& ledger, PartitionId partition, Lane lane,
           std::span<const LeafReport> reports, Units budget)
      : queues_{ledger.queues()},
        config_{ledger.config().preemption},
        standings_(std::ranges::max(queues_.top_down()) + 1) {
    for (const auto& report : reports) {
      if (partition >= report.appetite.demand.size()) continue;
      standings_[report.leaf].demand = report.appetite.demand[partition][lane];
      standings_[report.leaf].net = report.appetite.net[partition][lane];
    }
    const auto order = queues_.top_down();
    for (const auto id : order | std::views::reverse) sum_up(id, ledger.share(id, partition), lane);

    standings_[root_queue].ideal = ledger.partitions()[partition].total()[lane];
    for (const auto id : order) {
      if (!queues_[id].is_leaf()) divide(id, budget);
    }
  }

  const Standing& operator[](QueueId id) const { return standings_[id]; }

 private:
  using Group = std::vector<QueueId>;

  void sum_up(QueueId id, const Share& share, Lane lane) {
    auto& standing = standings_[id];
    standing.used = share.used[lane];
    standing.guarantee = share.guarantee[lane];
    standing.maximum = share.maximum[lane];
    if (queues_[id].is_leaf() && queues_[id].config->preemptible) standing.loose = standing.extra();
    for (const auto child : queues_[id].children) {
      standing.demand += standings_[child].demand;
      standing.net += standings_[child].net;
      standing.loose += standings_[child].loose;
    }
    standing.loose = std::min(standing.loose, standing.extra());
  }

  void divide(QueueId parent, Units budget) {
    Group with_guarantee;
    Group without;
    for (const auto child : queues_[parent].children)
      (standings_[child].guarantee > 0 ? with_guarantee : without).push_back(child);
    auto left = standings_[parent].ideal;
    share_out(with_guarantee, left);
    if (left > 0) share_out(without, left);

    Units surplus = 0;
    for (const auto child : queues_[parent].children)
      surplus += std::max<Units>(0, standings_[child].used - standings_[child].ideal);
    for (const auto child : queues_[parent].children)
      charge(child, surplus > budget ? fdiv(budget, surplus) : 1);
  }

  void share_out(const Group& siblings, Units& left) {
    Group hungry;
    for (const auto id : siblings) {
      auto& each = standings_[id];
      each.ideal = std::min(each.used, each.guarantee) + each.extra() - each.loose;
      left -= each.ideal;
      if (each.ideal < each.used + each.demand) hungry.push_back(id);
    }
    while (!hungry.empty() && left > 0) {
      Units guarantees = 0;
      for (const auto id : hungry) guarantees += standings_[id].guarantee;
      const auto at_first = left;
      const auto count = std::ssize(hungry);
      for (const auto id : least_served(hungry)) {
        const auto weight =
            guarantees > 0 ? fdiv(standings_[id].guarantee, guarantees) : fdiv(1, count);
        const auto given = accept(id, std::min(rounded_times(at_first, weight), left));
        left -= given;
        if (given == 0) std::erase(hungry, id);
      }
    }
  }

  Group least_served(const Group& hungry) const {
    const auto rank = [this](QueueId id) {
      const auto& queue = queues_[id];
      const auto& standing = standings_[id];
      const auto served = standing.guarantee > 0 ? fdiv(standing.ideal, standing.guarantee) : 2;
      const bool by_priority =
          queues_[queue.parent].config->child_order == ChildOrder::priority_utilization;
      return std::tuple{served >= 1, by_priority ? -Units{queue.config->priority} : 0, served};
    };
    const auto first = rank(std::ranges::min(hungry, {}, rank));
    Group tied;
    std::ranges::copy_if(hungry, std::back_inserter(tied),
                         [&](QueueId id) { return rank(id) == first; });
    return tied;
  }

  Units accept(QueueId id, Units offered) {
    auto& each = standings_[id];
    auto most = std::min(each.maximum, each.used + each.net);
    if (queues_[id].is_leaf()) most = std::min(most, std::max(each.used, each.guarantee));
    const auto taken = std::max<Units>(0, std::min(offered, most - each.ideal));
    each.ideal += taken;
    return taken;
  }

  void charge(QueueId id, float part) {
    auto& each = standings_[id];
    if (!queues_[id].is_leaf() || !queues_[id].config->preemptible) return;
    if (each.used <= times(each.guarantee, 1 + config_.dead_zone)) return;
    const auto keeps = std::max(each.ideal, std::min(each.used + each.demand, each.guarantee));
    each.owed = rounded_times(times(std::max<Units>(0, each.used - keeps), part),
                              config_.natural_termination);
  }

  const QueueTree& queues_;
  const PreemptionConfig& config_;
  std::vector<Standing> standings_;
};

}  // namespace

Debts debts_in(const Ledger& ledger, PartitionId partition, std::span<const LeafReport> reports) {
  Debts debts{.budget = scale(ledger.partitions()[partition].total(),
                              ledger.config().preemption.share_per_round)};
  debts.owed.resize(std::ranges::max(ledger.queues().top_down()) + 1);
  std::set<QueueId> creditors;
  for (Lane lane = 0; lane < ledger.calculator().lanes; ++lane) {
    // Or a tenth of eight GPUs would be none, and no task that has one could ever be taken.
    if (lane != lane::memory && ledger.config().preemption.share_per_round > 0)
      debts.budget[lane] = std::max<Units>(debts.budget[lane], 1);
    const Division division{ledger, partition, lane, reports, debts.budget[lane]};
    for (const auto& report : reports) {
      const auto& standing = division[report.leaf];
      debts.owed[report.leaf][lane] = standing.owed;
      if (standing.ideal > standing.used) creditors.insert(report.leaf);
    }
  }
  debts.creditors.assign(creditors.begin(), creditors.end());
  return debts;
}

}  // namespace heddle
