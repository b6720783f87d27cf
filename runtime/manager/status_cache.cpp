#include "runtime/manager/status_cache.hpp"

namespace heddle {

void StatusCache::recent(std::function<void(const Status&)> use,
                         std::optional<Loop::Clock::duration> greatest_age) {
  constexpr std::size_t items_that_cost_nothing = 1000;
  constexpr Loop::Clock::duration longest_share = std::chrono::seconds{1};
  constexpr int share_per_cost = 20;

  if (latest_ && core_.loop.now() - taken_ < greatest_age.value_or(usual_age_))
    return use(Status{latest_});
  waiting_.push_back(std::move(use));
  if (waiting_.size() > 1) return;
  fresh([=, this, began = core_.loop.now()](wire::ClusterStatus cluster) {
    const auto items = cluster.nodes.size() + cluster.devices.size() + cluster.queues.size();
    taken_ = core_.loop.now();
    usual_age_ = items < items_that_cost_nothing
                     ? Loop::Clock::duration{0}
                     : std::min((taken_ - began) * share_per_cost, longest_share);
    const auto status = latest_ = std::make_shared<const wire::ClusterStatus>(std::move(cluster));
    for (const auto& each : std::exchange(waiting_, {})) each(status);
  });
}

}  // namespace heddle
