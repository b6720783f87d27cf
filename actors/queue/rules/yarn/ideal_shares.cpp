#include "actors/queue/rules/yarn/ideal_shares.hpp"

#include <cmath>
#include <ranges>
#include <tuple>

namespace heddle {
namespace {

/// Compares amounts by their shares of a whole, which for a parent's children is its ideal share.
/// Some kinds of that may be negative, which turns their shares round.
class ShareComparator {
 public:
  ShareComparator(Calculator calculator, const Resource& whole)
      : calculator_{calculator}, whole_{whole} {
    calculator_.total = turned(whole);
  }

  bool less(const Resource& a, const Resource& b) const {
    return calculator_.less(turned(a), turned(b));
  }
  bool is_positive(const Resource& amount) const { return less({}, amount); }
  Resource lesser(const Resource& a, const Resource& b) const { return less(b, a) ? b : a; }
  Resource greater(const Resource& a, const Resource& b) const { return less(a, b) ? b : a; }
  float divide(const Resource& a, const Resource& b) const {
    return calculator_.divide(max_each(turned(a), {}), max_each(turned(b), {}));
  }

 private:
  Resource turned(Resource amount) const {
    for (Lane lane = 0; lane < calculator_.lanes; ++lane) {
      if (whole_[lane] < 0) amount[lane] = -amount[lane];
    }
    return amount;
  }

  Calculator calculator_;
  Resource whole_;
};

/// One partition. Amounts have only the kinds that count, and any kind of a difference may be
/// negative.
class Division {
 public:
  struct TempQueue {
    float fraction = 0;  ///< Its guarantee, as a part of the partition.
    Resource used;
    Resource guarantee;
    Resource maximum;
    Resource demand;
    Resource net;
    Resource loose;  ///< Of what it has borrowed, the part that may be taken.
    Resource fixed;  ///< And the part that may not.
    Resource ideal;
    Resource owed;
  };

  Division(const Ledger& ledger, PartitionId partition, std::span<const PendingDemand> leaves)
      : queues_{ledger.queues()},
        config_{ledger.config().preemption},
        calculator_{ledger.partitions()[partition].calculator},
        budget_{budget_in(ledger, partition)},
        temp_(std::ranges::max(queues_.top_down()) + 1) {
    for (const auto& [leaf, demand, net] : leaves) {
      temp_[leaf].demand = counted(demand);
      temp_[leaf].net = counted(net);
    }
    const auto order = queues_.top_down();
    for (const auto id : order | std::views::reverse) sum_up(id, ledger.share(id, partition));

    temp_[root_queue].ideal = counted(calculator_.total);
    for (const auto id : order) {
      if (!queues_[id].is_leaf()) divide(id);
    }
  }

  const TempQueue& operator[](QueueId id) const { return temp_[id]; }

 private:
  using Group = std::vector<QueueId>;

  /// Siblings that all have a guarantee, or that all have none.
  struct Class {
    bool guaranteed = false;
    Group members;
  };

  /// `units` gives the amount of each kind that counts, which is then cut to a whole number.
  Resource by_kind(auto units) const {
    Resource amount;
    for (Lane lane = 0; lane < calculator_.lanes; ++lane)
      amount[lane] = static_cast<std::int64_t>(units(lane));
    return amount;
  }

  Resource counted(const Resource& amount) const {
    return by_kind([&](Lane lane) { return amount[lane]; });
  }

  void sum_up(QueueId id, const Share& share) {
    auto& each = temp_[id];
    each.fraction = share.guaranteed_fraction;
    each.used = counted(share.used);
    each.guarantee = counted(share.guarantee);
    each.maximum = counted(share.maximum);
    const auto extra = calculator_.greater(each.used - each.guarantee, {});
    if (queues_[id].is_leaf()) {
      (queues_[id].config->preemptible ? each.loose : each.fixed) = extra;
      return;
    }
    Resource below;
    for (const auto child : queues_[id].children) {
      each.demand += temp_[child].demand;
      each.net += temp_[child].net;
      below += temp_[child].loose;
    }
    each.loose = calculator_.lesser(below, extra);
    if (calculator_.less(below, extra)) each.fixed = extra - below;
  }

  void divide(QueueId parent) {
    const ShareComparator by{calculator_, temp_[parent].ideal};
    const auto& children = queues_[parent].children;
    Class with_guarantee{.guaranteed = true};
    Class without;
    for (const auto child : children)
      (by.is_positive(temp_[child].guarantee) ? with_guarantee : without).members.push_back(child);
    const auto left = share_out(by, with_guarantee, temp_[parent].ideal);
    if (by.is_positive(left)) share_out(by, without, left);

    Resource surplus;
    for (const auto child : children) {
      const auto& each = temp_[child];
      if (by.less(each.ideal, each.used)) surplus += each.used - each.ideal;
    }
    const auto part = by.less(budget_, surplus) ? by.divide(budget_, surplus) : 1;
    for (const auto child : children) {
      if (queues_[child].is_leaf() && queues_[child].config->preemptible)
        charge(by, temp_[child], part);
    }
  }

  /// Returns what was left after the first offer, since YARN gives the later ones out again to the
  /// queues that have no guarantee.
  Resource share_out(const ShareComparator& by, const Class& siblings, Resource left) {
    Class hungry{siblings.guaranteed};
    for (const auto id : siblings.members) {
      auto& each = temp_[id];
      each.ideal = by.less(each.guarantee, each.used)
                       ? min_each(each.used, each.guarantee) + each.fixed
                       : each.used;
      left -= each.ideal;
      if (by.less(each.ideal, each.used + each.demand)) hungry.members.push_back(id);
    }
    std::optional<Resource> after_first;
    while (!hungry.members.empty() && by.is_positive(left)) {
      for (const auto& [id, offer] : offers(by, hungry, left)) {
        const auto given = accept(by, id, min_each(offer, left));
        if (!after_first) after_first = left - given;
        left = max_each(left - given, {});
        if (!by.is_positive(given)) std::erase(hungry.members, id);
      }
    }
    return after_first.value_or(left);
  }

  std::vector<std::pair<QueueId, Resource>> offers(const ShareComparator& by, const Class& hungry,
                                                   const Resource& left) const {
    std::vector<std::pair<QueueId, Resource>> made;
    for (const auto id : least_served(by, hungry)) {
      made.emplace_back(id, by_kind([&](Lane lane) {
                          const auto units =
                              static_cast<double>(left[lane]) * weight(hungry, temp_[id], lane);
                          return calculator_.dominant ? std::ceil(units) : units + 0.5;
                        }));
    }
    return made;
  }

  float weight(const Class& hungry, const TempQueue& queue, Lane lane) const {
    std::int64_t guarantees = 0;
    float fractions = 0;
    bool any_cut_to_none = false;
    for (const auto id : hungry.members) {
      const auto& each = temp_[id];
      guarantees += each.guarantee[lane];
      fractions += each.fraction;
      any_cut_to_none = any_cut_to_none || (each.fraction > 0 && each.guarantee[lane] == 0);
    }
    if (!hungry.guaranteed || guarantees == 0) return fdiv(1, std::ssize(hungry.members));
    return any_cut_to_none ? queue.fraction / fractions : fdiv(queue.guarantee[lane], guarantees);
  }

  Group least_served(const ShareComparator& by, const Class& hungry) const {
    const auto rank = [&](QueueId id) {
      const auto& queue = queues_[id];
      const auto& each = temp_[id];
      const auto served = hungry.guaranteed ? by.divide(each.ideal, each.guarantee) : 2;
      const bool by_priority =
          queues_[queue.parent].config->child_order == ChildOrder::priority_utilization;
      return std::tuple{served >= 1, by_priority ? -std::int64_t{queue.config->priority} : 0,
                        served};
    };
    const auto first = rank(std::ranges::min(hungry.members, {}, rank));
    Group tied;
    std::ranges::copy_if(hungry.members, std::back_inserter(tied),
                         [&](QueueId id) { return rank(id) == first; });
    return tied;
  }

  Resource accept(const ShareComparator& by, QueueId id, const Resource& offer) {
    auto& each = temp_[id];
    auto taken = min_each(max_each(each.maximum - each.ideal, {}),
                          by.lesser(offer, each.used + each.net - each.ideal));
    if (queues_[id].is_leaf())
      taken = by.lesser(taken, by.greater(by.greater(each.used, each.guarantee) - each.ideal, {}));
    taken = min_each(max_each(taken, {}), offer);
    each.ideal += taken;
    return taken;
  }

  void charge(const ShareComparator& by, TempQueue& leaf, float part) const {
    const auto keeps = by.greater(by.lesser(leaf.used + leaf.demand, leaf.guarantee), leaf.ideal);
    if (!by.less(keeps, leaf.used)) return;
    const auto take = scale(leaf.used - keeps, part);
    const auto tolerated = by_kind([&](Lane lane) {
      return static_cast<double>(leaf.guarantee[lane]) * (1 + config_.dead_zone);
    });
    if (!calculator_.less({}, take) || !calculator_.less(tolerated, leaf.used)) return;
    // The dominant calculator rounds up, so a single GPU is owed in full.
    leaf.owed = by_kind([&](Lane lane) {
      const auto units = static_cast<double>(take[lane]) * config_.natural_termination;
      return calculator_.dominant ? std::ceil(static_cast<float>(units)) : units + 0.5;
    });
  }

  const QueueTree& queues_;
  const PreemptionConfig& config_;
  const Calculator& calculator_;
  Resource budget_;
  std::vector<TempQueue> temp_;
};

}  // namespace

Resource budget_in(const Ledger& ledger, PartitionId partition) {
  return scale(ledger.partitions()[partition].total(), ledger.config().preemption.share_per_round);
}

Debts debts_in(const Ledger& ledger, PartitionId partition, std::span<const PendingDemand> leaves) {
  Debts debts{.budget = budget_in(ledger, partition)};
  debts.owed.resize(std::ranges::max(ledger.queues().top_down()) + 1);
  const Division division{ledger, partition, leaves};
  for (const auto& pending : leaves) {
    const auto& each = division[pending.leaf];
    debts.owed[pending.leaf] = each.owed;
    if (ledger.calculator().any_positive(each.ideal - each.used))
      debts.creditors.push_back(pending.leaf);
  }
  return debts;
}

}  // namespace heddle
