#include "actors/queue/state/calculator.hpp"

#include <cmath>
#include <functional>
#include <limits>

namespace heddle {
namespace {

constexpr double no_share = -std::numeric_limits<double>::infinity();

/// Saturates, since a user limit factor may be any number.
std::int64_t whole(double units) {
  constexpr auto most = static_cast<double>(Resource::unlimited);
  return static_cast<std::int64_t>(std::clamp(units, -most, most));
}

}  // namespace

Resource scale(const Resource& amount, float factor) {
  Resource scaled;
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (amount[lane] != 0) scaled[lane] = whole(static_cast<double>(amount[lane]) * factor);
  }
  return scaled;
}

double Calculator::share(const Resource& amount, Lane lane) const {
  if (total[lane] == 0) return no_share;
  return static_cast<double>(amount[lane]) / static_cast<double>(total[lane]);
}

double Calculator::largest_share(const Resource& amount) const {
  double largest = no_share;
  for (Lane lane = 0; lane < lanes; ++lane) largest = std::max(largest, share(amount, lane));
  return largest;
}

// Most comparisons are of something with its limit, and need no division.
int Calculator::compare_amounts(const Resource& a, const Resource& b) const {
  constexpr std::int64_t exact = std::int64_t{1} << 50;  // Below it, shares differ if amounts do.
  bool any_less = false;
  bool any_more = false;
  for (Lane lane = 0; lane < lanes; ++lane) {
    if (total[lane] == 0) continue;
    if (std::abs(a[lane]) > exact || std::abs(b[lane]) > exact) return 0;
    any_less = any_less || a[lane] < b[lane];
    any_more = any_more || a[lane] > b[lane];
  }
  return static_cast<int>(any_more) - static_cast<int>(any_less);
}

int Calculator::compare_shares(const Resource& a, const Resource& b) const {
  if (const auto order = compare_amounts(a, b); order != 0) return order;
  const auto share_a = largest_share(a);
  const auto share_b = largest_share(b);
  if (share_a != share_b) return share_a < share_b ? -1 : 1;
  if (share_a == no_share) return static_cast<int>(fits(b, a)) - static_cast<int>(fits(a, b));
  return a == b ? 0 : compare_all_shares(a, b);
}

int Calculator::compare_all_shares(const Resource& a, const Resource& b) const {
  const auto descending = [&](const Resource& amount) {
    std::array<double, lane::end> shares{};
    for (Lane lane = 0; lane < lanes; ++lane) shares[lane] = share(amount, lane);
    std::partial_sort(shares.begin(), shares.begin() + lanes, shares.begin() + lanes,
                      std::greater{});
    return shares;
  };
  const auto order = descending(a) <=> descending(b);
  return static_cast<int>(order > 0) - static_cast<int>(order < 0);
}

float Calculator::ratio(const Resource& a, const Resource& b) const {
  float largest = fdiv(a[lane::memory], b[lane::memory]);
  for (Lane lane = 1; lane < lanes; ++lane) largest = std::max(largest, fdiv(a[lane], b[lane]));
  return largest;
}

float Calculator::divide(const Resource& a, const Resource& b) const {
  if (!dominant) return fdiv(a[lane::memory], b[lane::memory]);
  const auto quotient = largest_share(a) / largest_share(b);
  return std::isnan(quotient) ? 0 : static_cast<float>(quotient);
}

Resource Calculator::up(Resource amount) const {
  for (Lane lane = 0; lane < lanes; ++lane) {
    const auto step = minimum[lane];
    if (step > 1) amount[lane] = (amount[lane] + step - 1) / step * step;
  }
  return amount;
}

Resource Calculator::down(Resource amount) const {
  for (Lane lane = 0; lane < lanes; ++lane) {
    const auto step = minimum[lane];
    if (step > 1) amount[lane] = amount[lane] / step * step;
  }
  return amount;
}

Resource Calculator::scale_up(const Resource& amount, float factor) const {
  Resource scaled;
  for (Lane lane = 0; lane < lanes; ++lane) {
    if (amount[lane] == 0) continue;
    const auto product = static_cast<double>(amount[lane]) * factor;
    scaled[lane] = whole(dominant ? std::ceil(static_cast<float>(product)) : product + 0.5);
  }
  return up(scaled);
}

}  // namespace heddle
