#pragma once

#include "actors/queue/preempt/policy.hpp"

namespace heddle {

/// YARN's preemption. Each round works out what every queue should have, and selects tasks from
/// those that have more. A task is warned, and evicted only if a round selects it after its grace.
class ProportionalPreemption final : public PreemptionPolicy {
 public:
  using PreemptionPolicy::PreemptionPolicy;

  bool has_use_for_round() const override;
  void hold_round(TimePoint now) override;
};

}  // namespace heddle
