#include "actors/queue/allocate/offers.hpp"

#include <utility>

namespace heddle {

void Offers::on_heartbeat(NodeId node) {
  flags(node).uncounted = true;
  enqueue(node);
}

void Offers::on_change(NodeId node) {
  if (follow_events_) enqueue(node);
}

void Offers::on_release(NodeId node) {
  flags(node).released = true;
  on_change(node);
}

void Offers::on_demand() {
  if (follow_events_) sweep_left_ = ledger_.nodes().size();
}

void Offers::on_turn_over(NodeId node, bool changed_ledger, bool cut_short) {
  if (cut_short) on_change(node);
  // If the node took new work, that has most likely used up the headroom again.
  if (std::exchange(flags(node).released, false) && !changed_ledger) on_demand();
}

std::optional<Offers::Offer> Offers::next() {
  while (!waiting_.empty()) {
    const auto node = waiting_.front();
    waiting_.pop_front();
    if (waiting_.size() > 1) ledger_.prefetch_node(waiting_[1]);
    if (!waiting_.empty()) ledger_.prefetch_allocations(waiting_.front());
    flags(node).waiting = false;
    if (const auto found = offer(node)) return found;
    on_turn_over(node, false, false);
  }
  while (sweep_left_ > 0 && anything_pending()) {
    --sweep_left_;
    sweep_cursor_ %= ledger_.nodes().size();
    if (const auto found = offer(sweep_cursor_++)) return found;
  }
  sweep_left_ = 0;
  return std::nullopt;
}

Offers::Flags& Offers::flags(NodeId node) {
  if (node >= flags_.size()) flags_.resize(node + 1);
  return flags_[node];
}

void Offers::enqueue(NodeId node) {
  if (!std::exchange(flags(node).waiting, true)) waiting_.push_back(node);
}

std::optional<Offers::Offer> Offers::offer(NodeId node) {
  if (node >= ledger_.nodes().size()) return std::nullopt;
  const auto& offered = ledger_.node(node);
  const auto& calculator = ledger_.calculator();
  const bool has_room = offered.reservation || calculator.fits(calculator.minimum, offered.free);
  if (!offered.takes_offers() || !has_room) return std::nullopt;
  return Offer{node, std::exchange(flags(node).uncounted, false)};
}

bool Offers::anything_pending() const {
  return std::ranges::any_of(ledger_.queues()[root_queue].shares,
                             [](const Share& share) { return share.waiting > 0; });
}

}  // namespace heddle
