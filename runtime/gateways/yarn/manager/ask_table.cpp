#include "runtime/gateways/yarn/manager/ask_table.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"

namespace heddle::yarn {

std::vector<Ask> AskTable::translate(const pb::Allocate& request, const ClusterView& view) {
  std::map<int, Ask> asks;
  auto moved = outdated(view);  // Those whose hosts or racks have changed.
  for (const auto priority : moved) asks[priority] = {priority, pages_.at(priority).kind.size};
  for (const auto& each : request.asks()) {
    if (each.count() < 0)
      throw Error{fmt::format("the count for {} is negative", quote(each.place()))};
    const auto priority =
        priority_for({each.priority().value(), each.request_id(), to_amounts(each.size())});
    auto& page = pages_.at(priority);
    auto& ask = asks.try_emplace(priority, Ask{priority, page.kind.size}).first->second;
    if (each.place() == anywhere) {
      ask.counts = {{each.place(), each.count(), each.relax_locality()}};
      if (!each.label().empty()) ask.label = each.label();
    } else {
      write(page, each);
      moved.insert(priority);
    }
  }

  std::vector<Ask> translated;
  for (auto& [priority, ask] : asks) {
    if (!ask.counts.empty()) translated.push_back(ask);
    // Apart, since a label goes with * alone.
    if (!moved.contains(priority)) continue;
    add_places(pages_.at(priority), view, translated.emplace_back(Ask{priority, ask.size}));
  }
  return translated;
}

const AskTable::Kind* AskTable::kind_at(int priority) const {
  const auto found = pages_.find(priority);
  return found == pages_.end() ? nullptr : &found->second.kind;
}

int AskTable::priority_for(Kind kind) {
  if (const auto known = priorities_.find(kind); known != priorities_.end()) return known->second;
  if (kind.priority < 0 || kind.priority > limits::request_priority)
    throw Error{fmt::format("a request's priority must be from 0 to {}", limits::request_priority)};
  constexpr int slots = limits::request_kinds_per_priority;
  if (pages_.size() == limits::request_kinds || kinds_by_priority_[kind.priority] == slots) {
    throw Error{fmt::format("a master may make {} kinds of request, and {} at one priority",
                            limits::request_kinds, slots)};
  }
  const auto priority =
      master_priority + 1 + kind.priority * slots + kinds_by_priority_[kind.priority]++;
  priorities_[kind] = priority;
  pages_[priority].kind = std::move(kind);
  return priority;
}

void AskTable::write(Page& page, const pb::ResourceRequest& request) {
  const auto& place = request.place();
  places_ -= page.places.erase(place);
  if (request.count() == 0) return;
  if (place.empty() || place.size() > limits::name_bytes)
    throw Error{fmt::format("{} cannot name a host or a rack", quote(place))};
  if (places_ == limits::hosts_per_job)
    throw Error{fmt::format("a job may name at most {} hosts", limits::hosts_per_job)};
  page.places[place] = {place, request.count(), request.relax_locality()};
  ++places_;
}

// A host counts only while its rack does, and few clients know the racks. So they are added here.
std::map<std::string, std::int64_t> AskTable::counts_of(const Page& page, const ClusterView& view) {
  std::map<std::string, std::int64_t> counts;
  const auto list = HostNames::of(std::views::keys(page.places));
  for (const auto& [place, wish] : page.places) {
    const auto nodes = view.nodes_at(place, list);
    if (nodes.empty() && !place.starts_with('/')) counts[place] = wish.count;
    for (const auto* node : nodes) {
      counts[node->name] += wish.count;
      counts[rack_of(*node)] += wish.count;
    }
  }
  for (const auto& [place, wish] : page.places) {
    if (place.starts_with('/')) counts[place] = std::max<std::int64_t>(counts[place], wish.count);
  }
  return counts;
}

// A master writes a request only when it changes, and a node may join in between.
std::set<int> AskTable::outdated(const ClusterView& view) {
  std::set<int> priorities;
  if (std::exchange(hosts_hash_, view.hosts_hash()) == view.hosts_hash()) return priorities;
  for (const auto& [priority, page] : pages_) {
    const auto counts = counts_of(page, view);
    if (!std::ranges::equal(std::views::keys(counts), page.told)) priorities.insert(priority);
  }
  return priorities;
}

void AskTable::add_places(Page& page, const ClusterView& view, Ask& ask) {
  auto counts = counts_of(page, view);
  const bool any_rack_will_do = std::ranges::all_of(page.places, [](const auto& entry) {
    return !entry.first.starts_with('/') || entry.second.relax_locality;
  });
  for (const auto& place : std::exchange(page.told, {})) counts.emplace(place, 0);
  for (const auto& [place, count] : counts) {
    const auto own = page.places.find(place);
    const bool relax = own != page.places.end() ? own->second.relax_locality
                                                : any_rack_will_do || !place.starts_with('/');
    const auto most = std::min<std::int64_t>(count, limits::tasks_per_job);
    ask.counts.push_back({place, static_cast<std::int32_t>(most), relax});
    if (count > 0) page.told.insert(place);
  }
}

}  // namespace heddle::yarn
