#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// How many of a gang's members one node takes, or could.
struct NodeFit {
  NodeId node = 0;
  std::int64_t members = 0;
  bool preferred = false;  ///< The job names it.
};

using NodeFits = std::vector<NodeFit>;

/// The ways to house a gang in as few racks as possible, the best first: each rack that would do
/// by itself, or else one set of racks. Each has all the nodes there. None, if it does not fit.
std::vector<NodeFits> fewest_racks(const Ledger& ledger, std::span<const NodeFit> fits,
                                   std::int64_t members);

/// As few of these nodes as will do, and of the last only what is needed.
NodeFits fewest_nodes(NodeFits fits, std::int64_t members);

}  // namespace heddle
