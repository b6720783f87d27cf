// The part of `Ledger` that books nominations, and the marks on the tasks that make way for them.

#include <ranges>
#include <utility>

#include "actors/queue/state/ledger.hpp"
#include "protocol/model/assert.hpp"

namespace heddle {

const Allocation* Ledger::find(GrantId id) const {
  const auto& allocations = nodes_[id.node].allocations;
  const auto found = std::ranges::find(allocations, id.serial, &Allocation::serial);
  return found == allocations.end() ? nullptr : &*found;
}

const Nomination* Ledger::nomination(AppId app) const {
  const auto found = nominations_.find(app);
  return found == nominations_.end() ? nullptr : &found->second;
}

void Ledger::add_slot(Nomination::Kind kind, const Charge& charge, Placement placement) {
  auto& nomination = nominations_.try_emplace(charge.app, Nomination{kind, charge}).first->second;
  HEDDLE_ASSERT(nomination.kind == kind && nomination.charge.size == charge.size);
  if (nomination.is_promise()) {
    add_to(&Share::promised, charge, charge.size);
  } else {
    HEDDLE_ASSERT(holder_ == 0 || holder_ == charge.app);
    holder_ = charge.app;
  }
  add_reserved(charge, charge.size);
  nomination.nodes.push_back(placement.node);
  nodes_[placement.node].nominated.push_back(
      {charge.app, nomination.is_promise(), charge.size, std::move(placement.devices)});
}

void Ledger::remove_slot(AppId app, const Placement& placement) {
  auto& nominated = nodes_[placement.node].nominated;
  auto found = std::ranges::find_if(nominated, [&](const NominatedSlot& each) {
    return each.app == app && std::ranges::is_permutation(each.devices, placement.devices, {},
                                                          &DeviceShare::id, &DeviceShare::id);
  });
  if (found == nominated.end()) found = std::ranges::find(nominated, app, &NominatedSlot::app);
  HEDDLE_ASSERT(found != nominated.end());
  nominated.erase(found);
  ++room_version_;

  auto& nomination = nominations_.at(app);
  const auto less = Resource{} - nomination.charge.size;
  add_reserved(nomination.charge, less);
  if (nomination.is_promise()) add_to(&Share::promised, nomination.charge, less);
  nomination.nodes.erase(
      std::ranges::find(nomination.nodes | std::views::reverse, placement.node).base() - 1);
  if (!nomination.nodes.empty()) return;
  nominations_.erase(app);
  if (holder_ == app) holder_ = 0;
}

void Ledger::drop_nomination(AppId app) {
  while (const auto* left = nomination(app)) remove_slot(app, {left->nodes.back()});
}

void Ledger::mark(GrantId id, std::optional<Mark> mark) {
  auto& allocation =
      *std::ranges::find(nodes_[id.node].allocations, id.serial, &Allocation::serial);
  if (mark && !allocation.mark) {
    marked_[id.serial] = id.node;
    add_to(&Share::leaving, allocation.charge(), allocation.size());
  } else if (allocation.mark && !mark) {
    marked_.erase(id.serial);
    add_to(&Share::leaving, allocation.charge(), Resource{} - allocation.size());
  }
  allocation.mark = mark;
}

}  // namespace heddle
