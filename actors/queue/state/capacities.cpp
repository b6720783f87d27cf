#include "actors/queue/state/capacities.hpp"

#include <cmath>

#include "actors/queue/rules/rule_set.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/overloaded.hpp"

namespace heddle {
namespace {

/// A queue's fraction of the partition, kind by kind.
using Fractions = std::array<double, lane::end>;

float fraction_of(Percent percent) { return percent.value / 100; }

Portion portion_of(const Capacity& capacity, std::string_view kind) {
  return std::visit(
      Overloaded{[&](const Amounts& amounts) -> Portion { return amount_of(amounts, kind); },
                 [&](const PortionsByKind& portions) -> Portion {
                   const auto found = portions.find(kind);
                   return found == portions.end() ? Portion{0.0} : found->second;
                 },
                 [](auto uniform) -> Portion { return uniform; }},
      capacity);
}

/// Amounts first, then percentages of what is left, then weights.
std::vector<double> split(double available, double total, std::span<const Portion> portions) {
  double amounts = 0;
  double percents = 0;
  double weights = 0;
  for (const auto& portion : portions) {
    std::visit(Overloaded{[&](double amount) { amounts += total > 0 ? amount / total : 0; },
                          [&](Percent percent) { percents += percent.value; },
                          [&](Weight weight) { weights += weight.value; }},
               portion);
  }
  const auto for_amounts = std::min(amounts, available);
  const auto per_percent = (available - for_amounts) / std::max(percents, 100.0);
  const auto for_weights = std::max(available - for_amounts - per_percent * percents, 0.0);

  std::vector<double> parts;
  for (const auto& portion : portions) {
    parts.push_back(std::visit(
        Overloaded{
            [&](double amount) { return amounts > 0 ? amount / total * for_amounts / amounts : 0; },
            [&](Percent percent) { return percent.value * per_percent; },
            [&](Weight weight) { return weights > 0 ? for_weights * weight.value / weights : 0; }},
        portion));
  }
  return parts;
}

class Division {
 public:
  Division(QueueTree& queues, PartitionId id, const Partition& partition, const Config& config,
           const Kinds& kinds, const Calculator& cluster)
      : queues_{queues},
        id_{id},
        partition_{partition},
        config_{config},
        rules_{rules_of(config)},
        kinds_{kinds},
        cluster_{cluster} {}

  void run() {
    auto& root = share(root_queue);
    root.guaranteed_fraction = root.maximum_fraction = 1;
    root.guarantee = root.maximum = partition_.total();
    if (config_.mixed_capacities) {
      Fractions whole{};
      whole.fill(1);
      divide_mixed(root_queue, whole);
    } else {
      divide_alike(root_queue, std::nullopt);
    }

    for (const auto id : queues_.top_down()) {
      share(id).accessible = may_use_label(*queues_[id].config, partition_.label);
      share(id).master_fraction = settings(id).master_fraction;
      share(id).ceiling = rules_.ceiling(share(id).maximum, partition_.total());
    }
  }

 private:
  Share& share(QueueId id) { return queues_[id].shares[id_]; }

  const PartitionConfig& settings(QueueId id) const {
    static const PartitionConfig none;
    const auto& queue = *queues_[id].config;
    if (const auto own = queue.partitions.find(partition_.label); own != queue.partitions.end()) {
      return own->second;
    }
    const bool falls_back = rules_.capacity_covers_labels && may_use_label(queue, partition_.label);
    return falls_back ? queue.partitions.at("") : none;
  }

  /// A queue may borrow a shared label that it cannot ask for, but not past its own maximum.
  const auto& maximum_of(QueueId id) const {
    const auto& queue = *queues_[id].config;
    const bool falls_back =
        rules_.capacity_covers_labels && !queue.partitions.contains(partition_.label);
    return (falls_back ? queue.partitions.at("") : settings(id)).maximum;
  }

  // YARN's legacy mode, in which siblings are all percentages, all weights or all amounts.
  void divide_alike(QueueId id, const std::optional<Resource>& configured_maximum) {
    float weights = 0;
    Resource amounts;
    for (const auto child : queues_[id].children) {
      const auto* weight = std::get_if<Weight>(&settings(child).capacity);
      const auto* amount = std::get_if<Amounts>(&settings(child).capacity);
      weights += weight ? weight->value : 0;
      share(child).absolute = amount ? kinds_.bound(*amount, 0) : Resource{};
      amounts += share(child).absolute;
    }

    const auto& parent = share(id);
    for (const auto child : queues_[id].children) {
      const auto& capacity = settings(child).capacity;
      const auto& maximum = maximum_of(child);
      const bool absolute = std::holds_alternative<Amounts>(capacity);
      auto& own = share(child);
      if (absolute) {
        guarantee_amount(own, parent, amounts, id == root_queue);
      } else if (const auto* weight = std::get_if<Weight>(&capacity)) {
        guarantee_fraction(own, parent, weights > 0 ? weight->value / weights : 0);
      } else {
        guarantee_fraction(own, parent, fraction_of(std::get<Percent>(capacity)));
      }

      const auto* limit = std::get_if<Amounts>(&maximum);
      if (limit || absolute) {
        const auto configured = limit ? kinds_.bound(*limit, 0) : configured_maximum;
        const auto above = configured_maximum.value_or(parent.maximum);
        own.maximum = configured ? cluster_.lesser(*configured, above) : above;
        own.maximum_fraction = fraction_of_partition(own.maximum);
        divide_alike(child, configured);
      } else {
        own.maximum_fraction = fraction_of(std::get<Percent>(maximum)) * parent.maximum_fraction;
        own.maximum = scale(partition_.total(), own.maximum_fraction);
        divide_alike(child, configured_maximum);
      }
    }
  }

  void guarantee_fraction(Share& own, const Share& parent, float fraction) const {
    own.guaranteed_fraction = fraction * parent.guaranteed_fraction;
    own.guarantee = scale(partition_.total(), own.guaranteed_fraction);
  }

  void guarantee_amount(Share& own, const Share& parent, const Resource& siblings,
                        bool under_root) const {
    own.guarantee = own.absolute;
    const bool nothing_to_divide = under_root && partition_.total().is_zero();
    if (!nothing_to_divide && cluster_.less(parent.guarantee, siblings)) {
      for (Lane lane = 0; lane < kinds_.size(); ++lane) {
        if (siblings[lane] == 0) continue;
        own.guarantee[lane] = static_cast<std::int64_t>(
            static_cast<float>(own.absolute[lane]) * fdiv(parent.guarantee[lane], siblings[lane]));
      }
    }
    const auto quotient = cluster_.divide(own.guarantee, parent.guarantee);
    own.guaranteed_fraction = std::isinf(quotient) ? 0 : quotient * parent.guaranteed_fraction;
  }

  void divide_mixed(QueueId id, const Fractions& available) {
    const auto& children = queues_[id].children;
    std::vector<Fractions> fractions(children.size());
    std::vector<Portion> portions(children.size());
    for (Lane lane = 0; lane < kinds_.size(); ++lane) {
      std::ranges::transform(children, portions.begin(), [&](QueueId child) {
        return portion_of(settings(child).capacity, kinds_.name(lane));
      });
      const auto parts =
          split(available[lane], kinds_.amount(lane, partition_.total()[lane]), portions);
      for (std::size_t at = 0; at < children.size(); ++at) fractions[at][lane] = parts[at];
    }

    for (std::size_t at = 0; at < children.size(); ++at) {
      guarantee_mixed(children[at], fractions[at]);
      limit_mixed(children[at]);
      if (!queues_[children[at]].is_leaf()) divide_mixed(children[at], fractions[at]);
    }
  }

  void guarantee_mixed(QueueId id, const Fractions& fractions) {
    auto& own = share(id);
    auto largest = fractions[lane::memory];
    for (Lane lane = 0; lane < kinds_.size(); ++lane) {
      const auto total = partition_.total()[lane];
      // The nudge keeps an exact amount from losing a unit on its way through a fraction.
      own.guarantee[lane] =
          static_cast<std::int64_t>(static_cast<double>(total) * fractions[lane] + 1e-3);
      if (total > 0 && lane < cluster_.lanes) largest = std::max(largest, fractions[lane]);
    }
    own.guaranteed_fraction = static_cast<float>(largest);

    const auto* amount = std::get_if<Amounts>(&settings(id).capacity);
    if (amount && partition_.total().is_zero()) own.guarantee = kinds_.bound(*amount, 0);
  }

  void limit_mixed(QueueId id) {
    auto& own = share(id);
    const auto& parent = share(queues_[id].parent);
    if (const auto* percent = std::get_if<Percent>(&maximum_of(id))) {
      own.maximum_fraction = fraction_of(*percent) * parent.maximum_fraction;
      for (Lane lane = 0; lane < lane::end; ++lane) {
        own.maximum[lane] = static_cast<std::int64_t>(static_cast<double>(parent.maximum[lane]) *
                                                      percent->value / 100);
      }
      return;
    }
    const auto& amounts = std::get<Amounts>(maximum_of(id));
    own.maximum = partition_.total().is_zero()
                      ? kinds_.bound(amounts, 0)
                      : min_each(kinds_.bound(amounts, Resource::unlimited), parent.maximum);
    own.maximum_fraction = fraction_of_partition(own.maximum);
  }

  float fraction_of_partition(const Resource& amount) const {
    if (partition_.total().is_zero()) return 1;
    return std::min(partition_.calculator.divide(amount, partition_.total()), 1.0F);
  }

  QueueTree& queues_;
  PartitionId id_;
  const Partition& partition_;
  const Config& config_;
  const RuleSet& rules_;
  const Kinds& kinds_;
  const Calculator& cluster_;
};

}  // namespace

void divide_capacity(QueueTree& queues, PartitionId id, const Partition& partition,
                     const Config& config, const Kinds& kinds, const Calculator& cluster) {
  Division{queues, id, partition, config, kinds, cluster}.run();
}

bool may_use_label(const QueueConfig& queue, std::string_view label) {
  return label.empty() || queue.any_label || queue.accessible_labels.contains(label);
}

}  // namespace heddle
