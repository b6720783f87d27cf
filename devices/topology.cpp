#include "devices/topology.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "heddle/device_plugin.hpp"
#include "protocol/model/assert.hpp"

namespace heddle {
namespace {

/// Every device of a real node is tried as the first pick; a node of a thousand stays quick.
constexpr std::size_t most_seeds = 16;

struct Picked {
  std::vector<std::size_t> positions;
  std::int64_t cost_within = 0;
  std::int64_t cost_to_rest = 0;
};

/// Starts from `seed`, and keeps adding the device that costs least to those already picked.
Picked grow(std::span<const wire::DeviceReport* const> free, std::size_t seed, std::size_t count,
            int sign) {
  Picked picked;
  std::vector<std::size_t> rest(free.size());
  std::iota(rest.begin(), rest.end(), 0);
  std::vector<std::int64_t> cost(free.size());

  for (auto next = seed; picked.positions.size() < count;) {
    picked.positions.push_back(next);
    picked.cost_within += cost[next];
    std::erase(rest, next);
    for (const auto other : rest) {
      cost[other] += std::int64_t{sign} * cost_between(*free[next], *free[other]);
    }
    if (!rest.empty()) next = std::ranges::min(rest, {}, [&](auto other) { return cost[other]; });
  }
  for (const auto other : rest) picked.cost_to_rest += sign * cost[other];
  return picked;
}

}  // namespace

int cost_between(const wire::DeviceReport& a, const wire::DeviceReport& b) {
  if (const auto link = a.links.find(b.id); link != a.links.end()) return link->second;
  if (const auto link = b.links.find(a.id); link != b.links.end()) return link->second;
  return a.numa_node == b.numa_node ? link_cost::numa_node : link_cost::system;
}

std::vector<std::size_t> pick_by_links(std::span<const wire::DeviceReport* const> free,
                                       std::size_t count, Spacing spacing) {
  HEDDLE_ASSERT(count > 0 && count <= free.size());
  const auto rank = [](const Picked& picked) {
    return std::pair{picked.cost_within, -picked.cost_to_rest};
  };

  std::optional<Picked> best;
  for (std::size_t seed = 0; seed < std::min(free.size(), most_seeds); ++seed) {
    auto picked = grow(free, seed, count, spacing == Spacing::packed ? 1 : -1);
    if (!best || rank(picked) < rank(*best)) best = std::move(picked);
  }
  std::ranges::sort(best->positions);
  return std::move(best->positions);
}

}  // namespace heddle
