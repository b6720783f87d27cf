#include "actors/queue/allocate/app_order.hpp"

#include <cmath>
#include <numbers>

namespace heddle {
namespace {

/// Large applications count as smaller, so that a stream of small ones cannot starve them.
double size_weighted_memory(const SchedulerApp& app) {
  if (app.running_memory == 0) return 0;
  auto demanded = app.running_memory;
  for (const auto& demand : app.demands) demanded += demand.wanted() * demand.size[lane::memory];
  return static_cast<double>(app.running_memory) /
         (std::log1p(static_cast<double>(demanded)) / std::numbers::ln2);
}

Rank rank_of(const SchedulerApp& app, ApplicationOrder order) {
  if (order == ApplicationOrder::fifo || order == ApplicationOrder::least_used)
    return {-static_cast<double>(app.priority), app.id};
  if (order == ApplicationOrder::fair) return {static_cast<double>(app.running_memory), app.id};
  return {size_weighted_memory(app), app.id};
}

}  // namespace

RankedApps::Iterator RankedApps::after(const Position& position) const {
  const auto& [user_rank, rank] = position;
  const auto row = rows_.lower_bound(user_rank);
  if (row == rows_.end()) return past_last();
  return {row, rows_.end(),
          row->first == user_rank ? row->second.upper_bound(rank) : row->second.begin()};
}

RankedApps::Iterator RankedApps::at(const Position& position) const {
  const auto row = rows_.find(position.first);
  return {row, rows_.end(), row->second.find(position.second)};
}

RankedApps::Iterator RankedApps::past_last() const {
  return {std::prev(rows_.end()), rows_.end(), rows_.rbegin()->second.end()};
}

void RankedApps::add(SchedulerApp& app) { rows_[app.user_rank()].try_emplace(app.rank, &app); }

void RankedApps::remove(const SchedulerApp& app) {
  const auto row = rows_.find(app.user_rank());
  if (row == rows_.end()) return;
  row->second.erase(app.rank);
  if (app.ranked_by_user && row->second.empty()) rows_.erase(row);
}

void RankedApps::move(const UserRank& from, const UserRank& to) {
  auto row = rows_.extract(from);
  if (!row) return;
  row.key() = to;
  rows_.insert(std::move(row));
}

void AppOrder::place(SchedulerApp& app, ApplicationOrder order) {
  const bool ranked_by_user = order == ApplicationOrder::least_used;
  if (const auto rank = rank_of(app, order);
      rank != app.rank || ranked_by_user != app.ranked_by_user) {
    remove(app);
    app.rank = rank;
    app.ranked_by_user = ranked_by_user;
    all_.add(app);
  }
  if (app.outstanding() && !app.barred) {
    wanting_.add(app);
    if (classes_.size() > 0) classes_.place(app);
  } else {
    wanting_.remove(app);
    if (classes_.size() > 0) classes_.remove(app);
  }
}

void AppOrder::remove(const SchedulerApp& app) {
  all_.remove(app);
  wanting_.remove(app);
  if (classes_.size() > 0) classes_.remove(app);
}

void AppOrder::set_usage(User& user, double usage) {
  const auto before = std::exchange(user.user_rank, {usage, user.user_rank.second});
  all_.move(before, user.user_rank);
  wanting_.move(before, user.user_rank);
}

}  // namespace heddle
