#pragma once

#include <map>

#include "actors/queue/tenant.hpp"

namespace heddle {

/// The order in which a leaf's active applications get offers.
class Lineup {
 public:
  using Line = std::map<Rank, Tenant*>;

  const Line& all() const { return all_; }
  /// Those with something outstanding, so that an offer need not step over the satisfied.
  const Line& wanting() const { return wanting_; }

  /// Adds an active application, or moves it after a change to what it has or wants.
  void place(Tenant& tenant, ApplicationOrder order);
  void remove(const Tenant& tenant);

 private:
  Line all_;
  Line wanting_;
};

}  // namespace heddle
