#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// The tasks that have been warned of preemption, and when each is to be killed.
class Notices {
 public:
  using Events = std::vector<std::pair<AppId, Event>>;

  /// Under Heddle's rules: warns the newly marked, evicts those whose grace is over, and tells
  /// those that have lost their marks.
  Events follow_marks(Ledger& ledger, TimePoint now);
  /// Under YARN's, a task is evicted only by a round that selects it again.
  Events follow_round(const Ledger& ledger, std::span<const GrantId> selected,
                      const std::string& reason, TimePoint now);

  bool empty() const { return given_.empty(); }
  /// When `follow_marks` next has something to tell.
  TimePoint next_due() const { return next_due_; }

 private:
  struct Given {
    NodeId node = 0;
    TimePoint at;
    TimePoint due;
  };

  const Given& warn(const Ledger& ledger, GrantId id, auto reason, TimePoint now, Events& events);
  void lift(const Ledger& ledger, auto is_over, Events& events);

  std::map<std::uint64_t, Given> given_;  ///< By the grant's serial.
  TimePoint next_due_ = never;
};

}  // namespace heddle
