#include "actors/queue/gang/racks.hpp"

#include <algorithm>
#include <map>

namespace heddle {
namespace {

struct Rack {
  NodeFits fits;
  std::int64_t members = 0;
  std::int64_t preferred = 0;
};

/// The largest first.
std::vector<Rack> by_rack(const Ledger& ledger, std::span<const NodeFit> fits) {
  std::map<std::string_view, Rack> by_name;
  for (const auto& fit : fits) {
    auto& rack = by_name[ledger.node(fit.node).site->rack.name];
    rack.fits.push_back(fit);
    rack.members += fit.members;
    if (fit.preferred) rack.preferred += fit.members;
  }
  std::vector<Rack> racks;
  racks.reserve(by_name.size());
  for (auto& [name, rack] : by_name) racks.push_back(std::move(rack));
  std::ranges::stable_sort(racks, std::greater{}, &Rack::members);
  return racks;
}

}  // namespace

std::vector<NodeFits> fewest_racks(const Ledger& ledger, std::span<const NodeFit> fits,
                                   std::int64_t members) {
  auto racks = by_rack(ledger, fits);
  NodeFits filled;
  auto rest = racks.begin();
  for (; rest != racks.end() && rest->members < members; ++rest) {
    members -= rest->members;
    std::ranges::copy(rest->fits, std::back_inserter(filled));
  }

  // Any of these would finish the job. The tightest leaves the roomier racks to larger gangs.
  const auto too_small =
      std::find_if(rest, racks.end(), [&](const Rack& rack) { return rack.members < members; });
  std::ranges::stable_sort(rest, too_small, {}, [](const Rack& rack) {
    return std::pair{-rack.preferred, rack.members};
  });
  std::vector<NodeFits> choices;
  for (auto last = rest; last != too_small && (filled.empty() || last == rest); ++last) {
    std::ranges::copy(last->fits, std::back_inserter(choices.emplace_back(filled)));
  }
  return choices;
}

NodeFits fewest_nodes(NodeFits fits, std::int64_t members) {
  std::ranges::stable_sort(
      fits, {}, [](const NodeFit& fit) { return std::pair{!fit.preferred, -fit.members}; });
  auto next = fits.begin();
  for (; next->members < members; ++next) members -= next->members;

  auto last = next;
  for (auto other = next; other != fits.end() && other->preferred == next->preferred; ++other) {
    if (other->members >= members && other->members < last->members) last = other;
  }
  *next = {last->node, members, last->preferred};
  fits.erase(next + 1, fits.end());
  return fits;
}

}  // namespace heddle
