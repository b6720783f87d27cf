#pragma once

#include <set>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// A gang can hold only nodes that are there. So that a restart does not cost it its turn, the
/// others are not offered for the few seconds in which the missing ones are expected back.
class RecoveryGrace {
 public:
  bool keeps(NodeId node) const { return kept_.contains(node); }

  void keep(NodeId node) { kept_.insert(node); }
  void await(NodeId node) { awaited_.insert(node); }
  /// For a gang that waited under an earlier manager, which has not said where.
  void keep_all(const Ledger& ledger) {
    if (!awaited_.empty()) return;
    for (NodeId id = 0; id < ledger.nodes().size(); ++id) {
      if (ledger.node(id).condition.expected) await(id);
    }
    for (NodeId id = 0; id < ledger.nodes().size() && !awaited_.empty(); ++id) keep(id);
  }

  /// It is back, or is no longer expected. Returns whether that ends the vigil.
  bool dismiss(NodeId node) {
    if (awaited_.erase(node) == 0 || !awaited_.empty()) return false;
    kept_.clear();
    return true;
  }

 private:
  std::set<NodeId> awaited_;
  std::set<NodeId> kept_;
};

}  // namespace heddle
