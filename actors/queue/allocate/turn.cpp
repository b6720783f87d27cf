#include "actors/queue/allocate/turn.hpp"

#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/preempt/end_time_estimate.hpp"

namespace heddle {
namespace {

/// With no limit on assignments, YARN may repeat a refused proposal for ever.
constexpr int most_refusals = 100;

bool may_lend(const Ledger& ledger, const SchedulerNode& node) {
  return node.reservation && !ledger.follows_yarn() &&
         ledger.calculator().fits(ledger.calculator().minimum, node.free) &&
         EndTimeEstimate::certain(ledger).room_for_reservation(node) != never;
}

}  // namespace

bool has_room(const Ledger& ledger, const SchedulerNode& node) {
  const auto& calculator = ledger.calculator();
  return node.takes_offers() &&
         (node.reservation || calculator.fits(calculator.minimum, node.free));
}

std::optional<Turn::Step> Turn::begin(NodeId node, bool counts, TimePoint now) {
  step_.offer = {.node = node, .counts = counts, .now = now};
  assignments_ = off_switch_assignments_ = refusals_ = 0;
  changed_books_ = cut_short_ = false;

  const auto& reservation = ledger_.node(node).reservation;
  if (!reservation) return begin_pass();
  step_.offer.purpose = NodeOffer::Purpose::reservation;
  step_.leaf = reservation->leaf;
  return step_;
}

std::optional<Turn::Step> Turn::after(const Pass& pass) {
  if (step_.offer.purpose != NodeOffer::Purpose::reservation)
    return follow(walk_.next(pass.blocked.withheld));
  // In YARN a reservation closes the whole node. Here it holds only what its task needs.
  return ledger_.follows_yarn() ? std::nullopt : begin_pass();
}

std::optional<Turn::Step> Turn::after(const Proposal& proposal) {
  changed_books_ = changed_books_ || !proposal.refused;
  if (has_had_enough(proposal)) {
    cut_short_ = !proposal.refused;
    return std::nullopt;
  }
  // Without a limit on assignments, one busy node would otherwise burn off every locality wait.
  if (!ledger_.follows_yarn()) step_.offer.counts = false;
  return begin_pass();
}

std::optional<Turn::Step> Turn::after_plan() {
  changed_books_ = true;
  step_.offer.counts = false;
  return begin_pass();
}

bool Turn::has_had_enough(const Proposal& proposal) {
  const auto& heartbeat = ledger_.config().heartbeat;
  ++assignments_;
  if (proposal.level == Locality::any) ++off_switch_assignments_;
  if (proposal.refused) ++refusals_;

  const bool may_go_on =
      ledger_.follows_yarn() ? proposal.kind == Proposal::Kind::grant : !proposal.refused;
  const bool reached_maximum = heartbeat.maximum_assignments == -1
                                   ? refusals_ >= most_refusals
                                   : assignments_ >= heartbeat.maximum_assignments;
  return !may_go_on || !heartbeat.multiple_assignments || reached_maximum ||
         off_switch_assignments_ >= heartbeat.maximum_off_switch;
}

std::optional<Turn::Step> Turn::begin_pass() {
  const auto& node = ledger_.node(step_.offer.node);
  const auto& calculator = ledger_.calculator();
  if (!calculator.fits(calculator.minimum, unreserved(node)) && !may_lend(ledger_, node))
    return std::nullopt;
  step_.offer.purpose = NodeOffer::Purpose::own;
  walk_.begin(node.partition, false);
  return follow(walk_.next());
}

std::optional<Turn::Step> Turn::follow(std::optional<Walk::Stop> stop) {
  const auto partition = ledger_.node(step_.offer.node).partition;
  if (!stop && step_.offer.purpose == NodeOffer::Purpose::own && partition != unlabelled &&
      !ledger_.partitions()[partition].exclusive) {
    step_.offer.purpose = NodeOffer::Purpose::borrowing;
    walk_.begin(partition, true);
    stop = walk_.next();
  }
  if (!stop) return std::nullopt;
  step_.offer.limit = stop->limit;
  step_.leaf = stop->leaf;
  return step_;
}

}  // namespace heddle
