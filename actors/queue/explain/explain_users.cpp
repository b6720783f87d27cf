#include "actors/queue/explain/explain_users.hpp"

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle {

std::optional<Reason> explain_user_maximum(const Leaf& leaf, const SchedulerApp& app,
                                           const Demand& demand) {
  const auto& kinds = leaf.ledger().kinds();
  const auto& queue = leaf.ledger().queues()[leaf.id()];
  const auto size = demand.size * app.at_once(demand);
  const auto held = app.user->used() - app.reserved[demand.partition];
  const auto lacking = shortfall(size, queue.maximum_per_user - held);
  for (Lane lane = kinds.size(); lane-- > 0;) {
    if (lacking[lane] == 0) continue;
    return Reason{
        Reason::Kind::user_limit,
        fmt::format(
            "Needs {}, and user {} holds {} in queue {}, where the maximum_per_user is {}; {}",
            kinds.describe(lane, size[lane]), printable(app.user->name),
            kinds.describe(lane, held[lane]), queue.path(),
            kinds.describe(lane, queue.maximum_per_user[lane]),
            size[lane] > queue.maximum_per_user[lane] ? "it waits for a larger one"
                                                      : "it starts as that user's tasks end")};
  }
  return std::nullopt;
}

std::optional<std::string> why_ahead(const Leaf& leaf, AppId ahead, const SchedulerApp& app) {
  const auto* user = leaf.apps().at(ahead).user;
  if (!leaf.fair_share().decides_order() || user == app.user) return std::nullopt;
  return ", since " + leaf.fair_share().explain(*user, *app.user);
}

}  // namespace heddle
