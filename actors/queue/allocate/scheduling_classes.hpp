#pragma once

#include <map>
#include <unordered_map>

#include "actors/queue/state/scheduler_app.hpp"

namespace heddle {

/// Waiting applications, grouped by all that blocked headroom or a user's limit looks at. Where one
/// of a class is stopped by those, so are the rest, and an offer can skip any number of them.
class SchedulingClasses {
 public:
  struct Traits {
    const User* user = nullptr;
    std::uint32_t kinds = 0;  ///< A bit for each lane that it wants any of.
    bool is_plain = true;     ///< No gang, and with no reservation to trade.

    auto operator<=>(const Traits&) const = default;
  };

  std::size_t size() const { return rows_.size(); }
  /// Adds an application, or moves it after a change.
  void place(SchedulerApp& app);
  void remove(const SchedulerApp& app);

  /// The first place at or after `from` in any class that `is_stopped`, given its traits and one
  /// of its members, does not rule out.
  std::optional<Position> first_from(const Position& from, auto is_stopped) const {
    std::optional<Position> first;
    for (const auto& [traits, row] : rows_) {
      const SchedulerApp& member = *row.begin()->second;
      const auto user_rank = member.user_rank();
      if (user_rank < from.first || is_stopped(traits, member)) continue;
      const auto next = user_rank == from.first ? row.lower_bound(from.second) : row.begin();
      if (next == row.end()) continue;
      if (const Position found{user_rank, next->first}; !first || found < *first) first = found;
    }
    return first;
  }

 private:
  std::map<Traits, std::map<Rank, SchedulerApp*>> rows_;
  std::unordered_map<AppId, std::pair<Traits, Rank>> filed_;
};

}  // namespace heddle
