#include "actors/queue/preempt/reviews.hpp"

namespace heddle {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint::duration least_rest = 10ms;
constexpr TimePoint::duration rest_per_examined = 2us;
constexpr auto period = 250ms;  // However many nodes send heartbeats.
constexpr auto patience_with_offers = 250ms;

}  // namespace

bool Reviews::is_due(TimePoint now, bool offers_waiting) {
  if (now >= deadline_) return true;
  if (last_ && now < *last_ + period) heard_ = false;
  if (!heard_ && !demanded_) return false;
  if (!offers_waiting) return now >= rest_end();
  if (!waiting_since_) waiting_since_ = now;
  return now >= *waiting_since_ + patience_with_offers && now >= rest_end();
}

TimePoint Reviews::rest_end() const {
  if (!last_) return {};
  return *last_ + std::max(rest_per_examined * static_cast<std::int64_t>(examined_), least_rest);
}

std::vector<QueueId> Reviews::begin(TimePoint now) {
  heard_ = demanded_ = false;
  waiting_since_.reset();
  last_ = now;
  std::set<QueueId> nominated;
  for (const auto& [app, nomination] : ledger_.nominations())
    ledger_.queues().climb(nomination.charge.leaf, [&](QueueId id) { nominated.insert(id); });
  examined_ = ledger_.marked().size() * 10;
  std::vector<QueueId> leaves;
  list_leaves(root_queue, nominated, leaves);
  return leaves;
}

void Reviews::list_leaves(QueueId queue, const std::set<QueueId>& nominated,
                          std::vector<QueueId>& leaves) {
  ++examined_;
  const auto& shares = ledger_.queues()[queue].shares;
  const bool waits = std::ranges::any_of(shares, [](auto& share) { return share.waiting > 0; });
  if (!(preempting_ && waits) && !nominated.contains(queue)) return;
  if (ledger_.queues()[queue].is_leaf()) return leaves.push_back(queue);
  for (const auto child : shares[unlabelled].order) list_leaves(child, nominated, leaves);
}

}  // namespace heddle
