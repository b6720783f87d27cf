#pragma once

#include "actors/queue/state/users.hpp"

namespace heddle {

/// Ranks a leaf's users by what they have used lately. The manager does the counting.
class FairShare {
 public:
  FairShare(const Ledger& ledger, QueueId leaf) : ledger_{ledger}, leaf_{leaf} {}

  bool decides_order() const { return config().application_order == ApplicationOrder::least_used; }
  void learn(RecentUsage usage) { recent_ = std::move(usage); }
  /// Notes whether the user has gone without for too long.
  void observe(User& user, TimePoint now) const;

  /// Smaller goes first.
  double of(const User& user) const;
  /// Why `ahead`'s jobs go before `behind`'s.
  std::string explain(const User& ahead, const User& behind) const;

 private:
  /// A user's usage of the kind that it has had the largest share of.
  struct Dominant {
    Lane lane = lane::cpus;
    double share = 0;  ///< In seconds of the whole cluster.
  };

  const QueueConfig& config() const { return *ledger_.queues()[leaf_].config; }
  Dominant dominant_usage(const User& user) const;
  std::string describe(const User& user) const;

  const Ledger& ledger_;
  QueueId leaf_;
  RecentUsage recent_;
};

}  // namespace heddle
