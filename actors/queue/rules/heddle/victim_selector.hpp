#pragma once

#include <optional>

#include "actors/queue/allocate/proposal.hpp"
#include "actors/queue/gang/racks.hpp"

namespace heddle {

/// An application's request for room that others have.
struct PreemptionRequest {
  Nomination::Kind kind = Nomination::Kind::guarantee;
  Charge charge;  ///< Of each task.
  DeviceWishes wishes;
  std::int64_t tasks = 1;
  bool gang = false;        ///< All of them, or none.
  NodeFits nodes;           ///< Those that it may use.
  Resource about_to_start;  ///< What its queue is getting without any preemption.
  TimePoint now;
  bool spares_long_work = true;  ///< Unless `why` is asking what would happen otherwise.
};

/// Places as many of the tasks as the rules allow, each on a node where it then fits, at the cost
/// of few and young victims. Adds the work that this took to `examined`.
std::optional<Plan> plan_preemption(const Ledger& ledger, const PreemptionRequest& request,
                                    std::size_t& examined);

}  // namespace heddle
