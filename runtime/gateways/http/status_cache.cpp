#include "runtime/gateways/http/status_cache.hpp"

#include <caf/send.hpp>

#include "runtime/manager/context.hpp"

namespace heddle::http {
namespace {

using namespace std::chrono_literals;

constexpr auto sample_period = 10s;
constexpr std::size_t samples_kept = 1h / sample_period;

constexpr std::size_t items_that_cost_nothing = 1000;
constexpr Loop::Clock::duration longest_share = 1s;
constexpr int share_per_cost = 20;

}  // namespace

StatusCache::StatusCache(const manager::Context& manager) : manager_{manager} { take_sample(); }

void StatusCache::survey(Use use) {
  if (latest_) return use(*latest_);
  waiting_.push_back(std::move(use));
  if (waiting_.size() > 1) return;

  ask(false, [this, began = manager_.loop.now()](wire::ClusterStatus cluster) {
    const auto cost = manager_.loop.now() - began;
    for (const auto& each : std::exchange(waiting_, {})) each(cluster);
    if (cluster.nodes.size() + cluster.devices.size() + cluster.queues.size() <
        items_that_cost_nothing)
      return;
    latest_ = std::move(cluster);
    expiry_ =
        manager_.loop.after(std::min(cost * share_per_cost, longest_share), [this] { forget(); });
  });
}

StatusCache::Sample StatusCache::sample_of(const wire::ClusterStatus& cluster) const {
  const auto& root = cluster.queues.front();
  // What is reserved is still in the hands of others.
  auto running = root.used;
  for (const auto& [kind, amount] : root.reserved) running[kind] -= amount;
  return {manager_.loop.calendar(), root.maximum, std::move(running), root.pending};
}

void StatusCache::take_sample() {
  next_sample_ = manager_.loop.after(sample_period, [this] { take_sample(); });
  ask(true, [this](const wire::ClusterStatus& cluster) {
    if (history_.size() == samples_kept) history_.pop_front();
    history_.push_back(sample_of(cluster));
  });
}

void StatusCache::ask(bool queues_only, std::function<void(wire::ClusterStatus)> answer) {
  const auto if_wanted = [answer = std::move(answer),
                          alive = std::weak_ptr{alive_}](wire::ClusterStatus cluster) {
    if (!alive.expired()) answer(std::move(cluster));
  };
  caf::anon_send(manager_.root, msg::Survey{if_wanted, queues_only});
}

}  // namespace heddle::http
