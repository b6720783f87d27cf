#pragma once

#include <optional>

#include "actors/queue/admit/feasibility.hpp"
#include "actors/queue/allocate/allocator.hpp"

namespace heddle {

inline Need need_of(const Tenant& tenant, const Demand& demand) {
  return {demand.size, demand.partition, tenant.constraints, tenant.at_once(demand)};
}

/// Whether a native job's task or gang would fit the partition, if that were idle.
bool has_prospects(const Ledger& ledger, const Tenant& tenant, const Demand& demand,
                   PartitionId partition);

/// An application that lacks headroom claims what there is, so that smaller ones behind it, in its
/// leaf or in a sibling, cannot starve it. These are the claims made in one visit to a leaf.
class Claims {
 public:
  Claims(const Ledger& ledger, QueueId leaf, const Judge& judge)
      : ledger_{ledger}, leaf_{leaf}, judge_{judge} {}

  /// Makes whatever claim follows from a verdict that proposes nothing.
  void note(const Tenant& tenant, const Verdict& verdict) {
    if (verdict.kind == Verdict::Kind::no_headroom) add(tenant, *verdict.demand);
    if (verdict.kind == Verdict::Kind::user_maximum) add_within_maximum(tenant, *verdict.demand);
  }
  /// For a demand whose verdict was `no_headroom`.
  void add(const Tenant& tenant, const Demand& demand);
  /// For a gang that needs the rest of its user's limit.
  void add_user(const Tenant& tenant, const Demand& demand);
  /// For a demand that may lack room under maximum_per_user, which its user's later jobs would
  /// take.
  void add_within_maximum(const Tenant& tenant, const Demand& demand);

  /// In YARN, the first claim ends the visit.
  bool close_leaf() const { return lacking_ && ledger_.follows_yarn(); }
  bool hold_back(const Tenant& tenant) const {
    return (lacking_ && needs_any(tenant)) || (!users_.empty() && crowds_its_user(tenant));
  }
  const Claim& sum() const { return sum_; }

 private:
  bool could_use_headroom(const Tenant& tenant, const Demand& demand) const;
  bool needs_any(const Tenant& tenant) const;
  bool crowds_its_user(const Tenant& tenant) const;
  void add_for_user(const Tenant& tenant, const Demand& demand, const Resource& lacking);

  const Ledger& ledger_;
  QueueId leaf_;
  const Judge& judge_;
  std::optional<Resource> lacking_;
  std::map<const User*, Resource> users_;  ///< What each lacks of its own limits.
  Claim sum_;
};

}  // namespace heddle
