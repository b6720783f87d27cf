#include <algorithm>
#include <cmath>
#include <optional>

#include "protocol/model/amounts.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/defaults.hpp"
#include "runtime/config/settle.hpp"

namespace heddle::config {
namespace {

// How far from the whole YARN lets the sum of siblings' fractions be.
constexpr float tolerance = 0.0005F;

template <class Form>
bool is(const auto& claim) {
  return std::holds_alternative<Form>(claim);
}

// 0% is what a queue has when it says nothing, so it goes with any form.
bool is_nothing(const Capacity& capacity) { return capacity == Capacity{Percent{0}}; }

std::string_view form_of(const Capacity& capacity) {
  return std::visit(
      Overloaded{[](Percent) { return "a percentage"; }, [](Weight) { return "a weight"; },
                 [](const Amounts&) { return "an absolute amount"; },
                 [](const PortionsByKind&) { return "a mixture by kind"; }},
      capacity);
}

std::optional<Percent> percent_of(const Capacity& capacity, std::string_view kind) {
  if (const auto* percent = std::get_if<Percent>(&capacity)) return *percent;
  const auto* portions = std::get_if<PortionsByKind>(&capacity);
  if (!portions) return std::nullopt;
  const auto portion = portions->find(kind);
  if (portion == portions->end() || !is<Percent>(portion->second)) return std::nullopt;
  return std::get<Percent>(portion->second);
}

struct PercentSum {
  float fraction = 0;  // Rounded at each step, as YARN's is.
  double percent = 0;
  bool of_every_child = true;
};

class Family {
 public:
  Family(QueueConfig& parent, const std::set<std::string>& labels, const Config& config,
         Source& source)
      : parent_{parent}, labels_{labels}, config_{config}, source_{source} {}

  void settle_mixed() {
    // Whole percentages have the same sum for every kind, so one kind stands for the unnamed.
    std::set<std::string> kinds{kind::memory};
    for (const auto& child : parent_.children) {
      for (const auto& [label, partition] : child.partitions) {
        if (const auto* portions = std::get_if<PortionsByKind>(&partition.capacity)) {
          for (const auto& [kind, portion] : *portions) kinds.insert(kind);
        }
      }
    }
    for (const auto& label : labels_) {
      for (const auto& kind : kinds) {
        if (!check_mixed_sum(label, kind)) break;
      }
    }
  }

  void settle_alike() {
    const auto form = common_form();
    check_parent_is_alike(form);
    for (auto& child : parent_.children) {
      for (auto& [label, partition] : child.partitions) {
        if (is_nothing(partition.capacity) && labels_.contains(label)) partition.capacity = form;
        settle_maximum(child, label, partition);
      }
    }
    for (const auto& label : labels_) {
      if (is<Percent>(form)) check_percentages(label);
      if (is<Amounts>(form)) check_amounts(label);
    }
  }

 private:
  const Capacity& capacity_of(const QueueConfig& queue, std::string_view label) const {
    static const Capacity nothing = Percent{0};
    const auto own = queue.partitions.find(label);
    if (own != queue.partitions.end()) return own->second.capacity;
    const bool falls_back =
        is_root(queue) || (config_.rules == Rules::heddle &&
                           (queue.any_label || queue.accessible_labels.contains(label)));
    return falls_back ? queue.partitions.at("").capacity : nothing;
  }

  PercentSum sum_percentages(std::string_view label, std::string_view kind) const {
    PercentSum sum;
    for (const auto& child : parent_.children) {
      const auto percent = percent_of(capacity_of(child, label), kind);
      sum.of_every_child &= percent.has_value();
      sum.fraction += percent.value_or(Percent{0}).value / 100;
      sum.percent += percent.value_or(Percent{0}).value;
    }
    return sum;
  }

  // Where a wrong sum is reported: at a key that is written, if there is one.
  Setting last_child(std::string_view label) const {
    const auto& children = parent_.children;
    const auto written =
        std::ranges::find_if(children.rbegin(), children.rend(),
                             [&](const auto& child) { return child.partitions.contains(label); });
    return {setting::capacity, (written == children.rend() ? children.back() : *written).path,
            label};
  }

  std::string wrong_sum(std::string_view label, const PercentSum& sum) const {
    return fmt::format("the capacities of the children of {}{} sum to {:.6g}%", parent_.path,
                       label.empty() ? "" : " on label " + quote(label), sum.percent);
  }

  bool check_mixed_sum(std::string_view label, std::string_view kind) {
    const auto sum = sum_percentages(label, kind);
    const bool over = sum.fraction - 1 > tolerance;
    const bool under = 1 - sum.fraction > tolerance && sum.fraction > tolerance &&
                       sum.of_every_child && label.empty();
    if (!over && !under) return true;
    if (config_.rules == Rules::heddle) {
      source_.refuse(last_child(label), "{}; make them sum to 100, or use weights such as \"3w\"",
                     wrong_sum(label, sum));
    }
    source_.warn(last_child(label), "{}, not 100", wrong_sum(label, sum));
    return false;
  }

  // The form of capacity that the children share, as a claim on nothing.
  Capacity common_form() const {
    const QueueConfig* first = nullptr;
    const Capacity* model = nullptr;
    for (const auto& child : parent_.children) {
      for (const auto& [label, partition] : child.partitions) {
        const auto& capacity = partition.capacity;
        const Setting where{setting::capacity, child.path, label};
        if (is<PortionsByKind>(capacity)) refuse_mixture(where, "is a mixture by kind");
        if (is_nothing(capacity) || !labels_.contains(label)) continue;
        if (!model) std::tie(first, model) = std::pair{&child, &capacity};
        if (capacity.index() != model->index()) {
          refuse_mixture(where, fmt::format("is {}, but {} has {}", form_of(capacity), first->path,
                                            form_of(*model)));
        }
      }
    }
    if (model && is<Weight>(*model)) return Weight{0};
    if (model && is<Amounts>(*model)) return Amounts{};
    return Percent{0};
  }

  [[noreturn]] void refuse_mixture(const Setting& where, std::string_view what) const {
    source_.refuse(where, "{}; use one form, or allow mixtures with {}", what,
                   source_.key({setting::mixed_capacities}));
  }

  bool parent_has(const auto& test) const {
    return std::ranges::any_of(parent_.partitions,
                               [&](const auto& entry) { return test(entry.second.capacity); });
  }

  void check_parent_is_alike(const Capacity& form) const {
    const bool absolute = parent_has([](const Capacity& own) { return is<Amounts>(own); });
    if (is_root(parent_) || absolute == is<Amounts>(form)) return;
    refuse_mixture(last_child(""), fmt::format("is {}, but its parent has {}", form_of(form),
                                               form_of(capacity_of(parent_, ""))));
  }

  void check_percentages(std::string_view label) const {
    const auto sum = sum_percentages(label, kind::memory);
    const bool whole = std::abs(1 - sum.fraction) <= tolerance;
    const bool weighted = parent_has([](const Capacity& own) { return is<Weight>(own); });
    const auto own = percent_of(capacity_of(parent_, label), kind::memory).value_or(Percent{0});
    const bool may_be_empty = weighted || own.value / 100 <= tolerance;
    if (!whole && (sum.fraction > tolerance || !may_be_empty)) {
      source_.refuse(last_child(label), "{}; make them sum to 100{}", wrong_sum(label, sum),
                     source_.overlooked_capacity(parent_.path));
    }
    if (whole && !weighted && own.value <= 0) {
      source_.refuse({setting::capacity, parent_.path, label},
                     "is 0, but the queue's children have capacity; give it some, or them none{}",
                     source_.overlooked_capacity(parent_.path));
    }
  }

  // YARN's order of resources while the cluster is empty.
  bool exceeds(const Amounts& a, const Amounts& b) const {
    if (!config_.dominant) return amount_of(a, kind::memory) > amount_of(b, kind::memory);
    const auto somewhere_above = [](const Amounts& x, const Amounts& y) {
      return std::ranges::any_of(x,
                                 [&](auto& own) { return own.second > amount_of(y, own.first); });
    };
    return somewhere_above(a, b) && !somewhere_above(b, a);
  }

  void check_within(const Setting& where, const Amounts& amounts, const auto& bound,
                    const Setting& bound_at) const {
    const auto* most = std::get_if<Amounts>(&bound);
    if (!most || !exceeds(*most, {}) || !exceeds(amounts, *most)) return;
    source_.refuse(where, "makes {} in all, more than the {} of {}; lower one or raise the other",
                   format_amounts(amounts), format_amounts(*most), source_.key(bound_at));
  }

  void check_amounts(std::string_view label) const {
    Amounts sum;
    for (const auto& child : parent_.children) {
      if (const auto* amounts = std::get_if<Amounts>(&capacity_of(child, label))) {
        for (const auto& [kind, amount] : *amounts) sum[kind] += amount;
      }
    }
    check_within(last_child(label), sum, capacity_of(parent_, label),
                 {setting::capacity, parent_.path, label});
  }

  // An absolute maximum goes with an absolute capacity, and a percentage with the others.
  void settle_maximum(const QueueConfig& child, std::string_view label,
                      PartitionConfig& partition) {
    const Setting where{setting::maximum, child.path, label};
    const auto* capacity = std::get_if<Amounts>(&partition.capacity);
    const auto inherited = capacity ? inherited_absolute_maximum(parent_, label) : Percent{100};
    if ((capacity != nullptr) != is<Amounts>(partition.maximum)) {
      if (partition.maximum != Maximum{Percent{100}}) {
        source_.warn(where, "ignored, since the capacity is {}; make both absolute, or neither",
                     form_of(partition.capacity));
      }
      partition.maximum = inherited;
    } else if (capacity) {
      check_within(where, std::get<Amounts>(partition.maximum), inherited,
                   {setting::maximum, parent_.path, label});
    }
    if (capacity) {
      check_within({setting::capacity, child.path, label}, *capacity, partition.maximum, where);
    }
  }

  QueueConfig& parent_;
  const std::set<std::string>& labels_;
  const Config& config_;
  Source& source_;
};

}  // namespace

void settle_capacities(QueueConfig& parent, const std::set<std::string>& labels,
                       const Config& config, Source& source) {
  Family family{parent, labels, config, source};
  if (config.mixed_capacities) {
    family.settle_mixed();
  } else {
    family.settle_alike();
  }
}

}  // namespace heddle::config
