#include "actors/queue/preempt/reviews.hpp"

#include <ranges>
#include <utility>

namespace heddle {
namespace {

using namespace std::chrono_literals;

constexpr auto least_rest = 10ms;
constexpr auto rest_per_examined = 2us;
constexpr auto period = 250ms;  // However many nodes send heartbeats.
constexpr auto patience_with_offers = 250ms;

}  // namespace

void Reviews::note_queues() {
  const auto& queues = ledger_.queues();
  const auto could_preempt = [&](QueueId id) {
    return queues[id].children.size() > 1 || queues[id].config->priority_preemption;
  };
  preempts_ = ledger_.config().preemption.enabled && !ledger_.follows_yarn() &&
              std::ranges::any_of(queues.top_down(), could_preempt);
  on_demand();
}

void Reviews::on_demand() {
  if (follow_events_ && has_work()) demanded_ = true;
}

void Reviews::on_room(NodeId node) {
  for (const auto& slot : ledger_.node(node).nominated) with_room_.insert(slot.app);
}

std::optional<Reviews::Step> Reviews::begin_for_room(TimePoint now) {
  while (!with_room_.empty()) {
    const auto app = with_room_.extract(with_room_.begin()).value();
    if (const auto* nomination = ledger_.nomination(app)) {
      leaf_ = nomination->charge.leaf;
      return Step{leaf_, {.now = now, .only = app}};
    }
  }
  return std::nullopt;
}

bool Reviews::is_due(TimePoint now, bool offers_waiting) {
  if (now >= deadline_) return true;
  if (now < last_ + period) heard_ = false;
  if (!heard_ && !demanded_) return false;
  if (!offers_waiting) return now >= rested_;
  if (!waiting_since_) waiting_since_ = now;
  return now >= rested_ && now >= *waiting_since_ + patience_with_offers;
}

TimePoint Reviews::next_due() const { return demanded_ ? std::min(rested_, deadline_) : deadline_; }

std::optional<Reviews::Step> Reviews::begin(TimePoint now) {
  heard_ = demanded_ = false;
  waiting_since_.reset();
  last_ = now;
  std::set<QueueId> nominated;
  for (const auto& [app, nomination] : ledger_.nominations())
    ledger_.queues().climb(nomination.charge.leaf, [&](QueueId queue) { nominated.insert(queue); });
  examined_ = ledger_.marked().size() * 10;
  list_leaves(root_queue, nominated);
  return next_leaf(now);
}

void Reviews::list_leaves(QueueId queue, const std::set<QueueId>& nominated) {
  ++examined_;
  const auto& shares = ledger_.queues()[queue].shares;
  const bool waits = std::ranges::any_of(shares, [](auto& share) { return share.waiting > 0; });
  if (!(preempts_ && waits) && !nominated.contains(queue)) return;
  if (ledger_.queues()[queue].is_leaf()) return leaves_.push_back(queue);
  const auto& order = shares[unlabelled].order;
  for (const auto child : order | std::views::reverse) list_leaves(child, nominated);
}

std::optional<Reviews::Step> Reviews::after(const Reviewed& reviewed) {
  if (reviewed.plan) return Step{leaf_, reviewed.progress};
  if (reviewed.progress.only != 0) return std::nullopt;
  examined_ += reviewed.progress.examined + 10;
  return next_leaf(reviewed.progress.now);
}

std::optional<Reviews::Step> Reviews::next_leaf(TimePoint now) {
  if (leaves_.empty()) {
    const TimePoint::duration earned = rest_per_examined * static_cast<std::int64_t>(examined_);
    rested_ = now + std::max<TimePoint::duration>(earned, least_rest);
    return std::nullopt;
  }
  leaf_ = leaves_.back();
  leaves_.pop_back();
  return Step{leaf_, {.now = now}};
}

}  // namespace heddle
