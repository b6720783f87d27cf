#include "actors/queue/allocate/app_order.hpp"

#include <cmath>
#include <numbers>

namespace heddle {
namespace {

/// Large applications count as smaller, so that a stream of small ones cannot starve them.
double size_weighted_memory(const Tenant& tenant) {
  if (tenant.running_memory == 0) return 0;
  auto demanded = tenant.running_memory;
  for (const auto& demand : tenant.demands) demanded += demand.wanted() * demand.size[lane::memory];
  return static_cast<double>(tenant.running_memory) /
         (std::log1p(static_cast<double>(demanded)) / std::numbers::ln2);
}

Rank rank_of(const Tenant& tenant, ApplicationOrder order) {
  if (order == ApplicationOrder::fifo || order == ApplicationOrder::least_used)
    return {-static_cast<double>(tenant.priority), tenant.id};
  if (order == ApplicationOrder::fair)
    return {static_cast<double>(tenant.running_memory), tenant.id};
  return {size_weighted_memory(tenant), tenant.id};
}

}  // namespace

RankedLine::Iterator RankedLine::after(const Position& position) const {
  const auto& [band, rank] = position;
  const auto row = rows_.lower_bound(band);
  if (row == rows_.end()) return past_last();
  return {row, rows_.end(),
          row->first == band ? row->second.upper_bound(rank) : row->second.begin()};
}

RankedLine::Iterator RankedLine::at(const Position& position) const {
  const auto row = rows_.find(position.first);
  return {row, rows_.end(), row->second.find(position.second)};
}

RankedLine::Iterator RankedLine::past_last() const {
  return {std::prev(rows_.end()), rows_.end(), rows_.rbegin()->second.end()};
}

void RankedLine::add(Tenant& tenant) { rows_[tenant.band()].try_emplace(tenant.rank, &tenant); }

void RankedLine::remove(const Tenant& tenant) {
  const auto row = rows_.find(tenant.band());
  if (row == rows_.end()) return;
  row->second.erase(tenant.rank);
  if (tenant.banded && row->second.empty()) rows_.erase(row);
}

void RankedLine::move(const Band& from, const Band& to) {
  auto row = rows_.extract(from);
  if (!row) return;
  row.key() = to;
  rows_.insert(std::move(row));
}

void Lineup::place(Tenant& tenant, ApplicationOrder order) {
  const bool banded = order == ApplicationOrder::least_used;
  if (const auto rank = rank_of(tenant, order); rank != tenant.rank || banded != tenant.banded) {
    remove(tenant);
    tenant.rank = rank;
    tenant.banded = banded;
    all_.add(tenant);
  }
  if (tenant.outstanding() && !tenant.barred) {
    wanting_.add(tenant);
    if (cohorts_.size() > 0) cohorts_.place(tenant);
  } else {
    wanting_.remove(tenant);
    if (cohorts_.size() > 0) cohorts_.remove(tenant);
  }
}

void Lineup::remove(const Tenant& tenant) {
  all_.remove(tenant);
  wanting_.remove(tenant);
  if (cohorts_.size() > 0) cohorts_.remove(tenant);
}

void Lineup::set_standing(User& user, double standing) {
  const auto before = std::exchange(user.band, {standing, user.band.second});
  all_.move(before, user.band);
  wanting_.move(before, user.band);
}

}  // namespace heddle
