#pragma once

#include <set>

#include "actors/queue/allocate/offers.hpp"
#include "actors/queue/allocate/proposal.hpp"
#include "actors/queue/preempt/reviews.hpp"

namespace heddle {

/// Enters nominations in the ledger and takes them out, and follows the room that they wait for.
class Nominations {
 public:
  Nominations(Ledger& ledger, Offers& offers, Reviews& reviews)
      : ledger_{ledger}, offers_{offers}, reviews_{reviews} {}

  void add(const Plan& plan, TimePoint now);
  /// Takes out what a plan that starts tasks uses up.
  void use(const Plan& plan);
  void drop(AppId app);
  /// Room that was kept may be open now, or the hold may be free for the next gang.
  void on_change();

  void on_grant(AppId app, NodeId node);
  void on_release(NodeId node);
  /// Room has come free there, which its nominations must have before any offer.
  void on_room(NodeId node);
  /// Each one once. Null if there is none.
  const Nomination* next_with_room();

  /// Works out when the gang's hold will be ready. That takes a look at all its nodes, so it is
  /// done once after many tasks have ended together.
  void retime();
  void retime_if_stale() {
    if (hold_is_stale_) retime();
  }

 private:
  Ledger& ledger_;
  Offers& offers_;
  Reviews& reviews_;
  std::set<AppId> with_room_;
  bool hold_is_stale_ = false;
};

}  // namespace heddle
