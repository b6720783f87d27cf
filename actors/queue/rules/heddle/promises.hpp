#pragma once

#include "actors/queue/preempt/policy.hpp"

namespace heddle {

/// Heddle's preemption. A review promises a waiting task room on a real node, and marks the tasks
/// in its way. Those are warned at once, and evicted after their grace if they are still in it.
class PreemptionByPromise final : public PreemptionPolicy {
 public:
  using PreemptionPolicy::PreemptionPolicy;

  bool preempts_in_reviews() const override;
  void on_reload(bool spared_long_work, TimePoint now) override;

 private:
  // So that no queue gains promises while it is losing tasks.
  void before_review() override { reconcile(); }
  std::optional<Plan> find_preemptor(const Leaf& leaf, Review& review) const override;
  void after_review(TimePoint now) override;
  /// Brings promises and marks back in line with a cluster that has moved on: a promise that is no
  /// longer owed or cannot be kept is dropped, and a victim that is no longer fair game or no
  /// longer needed is spared.
  void reconcile();
};

}  // namespace heddle
