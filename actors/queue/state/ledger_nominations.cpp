// The part of `Ledger` that books pledges, and the marks on the tasks that make way for them.

#include <ranges>
#include <utility>

#include "actors/queue/state/ledger.hpp"
#include "protocol/model/assert.hpp"

namespace heddle {

const Hold* Ledger::find(GrantId id) const {
  const auto& holds = nodes_[id.node].holds;
  const auto found = std::ranges::find(holds, id.serial, &Hold::serial);
  return found == holds.end() ? nullptr : &*found;
}

const Pledge* Ledger::pledge(AppId app) const {
  const auto found = pledges_.find(app);
  return found == pledges_.end() ? nullptr : &found->second;
}

void Ledger::earmark(Pledge::Kind kind, const Charge& charge, Placement placement) {
  auto& pledge = pledges_.try_emplace(charge.app, Pledge{kind, charge}).first->second;
  HEDDLE_ASSERT(pledge.kind == kind && pledge.charge.size == charge.size);
  if (pledge.is_promise()) {
    add_to(&Share::promised, charge, charge.size);
  } else {
    HEDDLE_ASSERT(holder_ == 0 || holder_ == charge.app);
    holder_ = charge.app;
  }
  add_reserved(charge, charge.size);
  pledge.nodes.push_back(placement.node);
  nodes_[placement.node].earmarks.push_back(
      {charge.app, pledge.is_promise(), charge.size, std::move(placement.devices)});
}

void Ledger::unearmark(AppId app, const Placement& placement) {
  auto& earmarks = nodes_[placement.node].earmarks;
  auto found = std::ranges::find_if(earmarks, [&](const Earmark& each) {
    return each.app == app && std::ranges::is_permutation(each.devices, placement.devices, {},
                                                          &DeviceShare::id, &DeviceShare::id);
  });
  if (found == earmarks.end()) found = std::ranges::find(earmarks, app, &Earmark::app);
  HEDDLE_ASSERT(found != earmarks.end());
  earmarks.erase(found);
  ++room_edition_;

  auto& pledge = pledges_.at(app);
  const auto less = Resource{} - pledge.charge.size;
  add_reserved(pledge.charge, less);
  if (pledge.is_promise()) add_to(&Share::promised, pledge.charge, less);
  pledge.nodes.erase(std::ranges::find(pledge.nodes | std::views::reverse, placement.node).base() -
                     1);
  if (!pledge.nodes.empty()) return;
  pledges_.erase(app);
  if (holder_ == app) holder_ = 0;
}

void Ledger::drop_pledge(AppId app) {
  while (const auto* left = pledge(app)) unearmark(app, {left->nodes.back()});
}

void Ledger::mark(GrantId id, std::optional<Mark> mark) {
  auto& hold = *std::ranges::find(nodes_[id.node].holds, id.serial, &Hold::serial);
  if (mark && !hold.mark) {
    marked_[id.serial] = id.node;
    add_to(&Share::leaving, hold.charge(), hold.size());
  } else if (hold.mark && !mark) {
    marked_.erase(id.serial);
    add_to(&Share::leaving, hold.charge(), Resource{} - hold.size());
  }
  hold.mark = mark;
}

}  // namespace heddle
