#include "runtime/gateways/http/history.hpp"

namespace heddle::http {
namespace {

constexpr std::chrono::seconds sample_period{10};
constexpr std::size_t samples_kept = std::chrono::hours{1} / sample_period;

}  // namespace

History::Sample History::sample_of(const wire::ClusterStatus& cluster) const {
  const auto& root = cluster.queues.front();
  // What is reserved is still in the hands of others.
  auto running = root.used;
  for (const auto& [kind, amount] : root.reserved) running[kind] -= amount;
  return {loop_.calendar(), root.maximum, std::move(running), root.pending};
}

void History::take_sample() {
  next_sample_ = loop_.after(sample_period, [this] { take_sample(); });
  const auto keep = [this, alive = std::weak_ptr{samples_}](const wire::ClusterStatus& cluster) {
    if (alive.expired()) return;
    if (samples_->size() == samples_kept) samples_->pop_front();
    samples_->push_back(sample_of(cluster));
  };
  status_.fresh(keep, /*queues_only=*/true);
}

}  // namespace heddle::http
