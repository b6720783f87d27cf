#include "actors/queue/gang/racks.hpp"

#include <algorithm>
#include <map>

namespace heddle {
namespace {

struct Rack {
  Berths berths;
  std::int64_t members = 0;
  std::int64_t preferred = 0;
};

/// The largest first.
std::vector<Rack> by_rack(const Ledger& ledger, std::span<const Berth> berths) {
  std::map<std::string_view, Rack> by_name;
  for (const auto& berth : berths) {
    auto& rack = by_name[ledger.node(berth.node).site->rack.name];
    rack.berths.push_back(berth);
    rack.members += berth.members;
    if (berth.preferred) rack.preferred += berth.members;
  }
  std::vector<Rack> racks;
  racks.reserve(by_name.size());
  for (auto& [name, rack] : by_name) racks.push_back(std::move(rack));
  std::ranges::stable_sort(racks, std::greater{}, &Rack::members);
  return racks;
}

}  // namespace

std::vector<Berths> fewest_racks(const Ledger& ledger, std::span<const Berth> berths,
                                 std::int64_t members) {
  auto racks = by_rack(ledger, berths);
  Berths filled;
  auto rest = racks.begin();
  for (; rest != racks.end() && rest->members < members; ++rest) {
    members -= rest->members;
    std::ranges::copy(rest->berths, std::back_inserter(filled));
  }

  // Any of these would finish the job. The tightest leaves the roomier racks to larger gangs.
  const auto too_small =
      std::find_if(rest, racks.end(), [&](const Rack& rack) { return rack.members < members; });
  std::ranges::stable_sort(rest, too_small, {}, [](const Rack& rack) {
    return std::pair{-rack.preferred, rack.members};
  });
  std::vector<Berths> choices;
  for (auto last = rest; last != too_small && (filled.empty() || last == rest); ++last) {
    std::ranges::copy(last->berths, std::back_inserter(choices.emplace_back(filled)));
  }
  return choices;
}

Berths fewest_nodes(Berths berths, std::int64_t members) {
  std::ranges::stable_sort(
      berths, {}, [](const Berth& berth) { return std::pair{!berth.preferred, -berth.members}; });
  auto next = berths.begin();
  for (; next->members < members; ++next) members -= next->members;

  auto last = next;
  for (auto other = next; other != berths.end() && other->preferred == next->preferred; ++other) {
    if (other->members >= members && other->members < last->members) last = other;
  }
  *next = {last->node, members, last->preferred};
  berths.erase(next + 1, berths.end());
  return berths;
}

}  // namespace heddle
