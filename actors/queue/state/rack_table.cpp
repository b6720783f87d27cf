#include "actors/queue/state/rack_table.hpp"

#include <algorithm>

namespace heddle {

RackTable::Entry RackTable::look_up(const std::string& node, const HostNames& nodes) const {
  std::vector<std::string> lines;
  std::set<std::string> racks;
  std::string ambiguity;
  for (const auto& host : hosts_.candidates(node)) {
    const auto meant = nodes.candidates(host);
    if (std::ranges::count(meant, node) == 0) continue;
    if (meant.size() > 1) {
      ambiguity = could_be(host, meant);
    } else {
      lines.push_back(host);
      racks.insert(racks_->at(host));
    }
  }
  if (racks.size() == 1) return {.rack = *racks.begin()};
  if (racks.size() > 1) ambiguity = could_be(node, lines);
  if (ambiguity.empty()) return {};
  return {.ambiguity = "its rack is not known, since " + ambiguity +
                       "; give the node and its line in the table the same full name"};
}

}  // namespace heddle
