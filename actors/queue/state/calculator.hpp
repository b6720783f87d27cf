#pragma once

#include <cstdint>

#include "protocol/model/resource.hpp"

namespace heddle {

/// A quotient in single precision, with 0/0 as 0.
inline float fdiv(std::int64_t a, std::int64_t b) {
  return a == 0 && b == 0 ? 0 : static_cast<float>(a) / static_cast<float>(b);
}

/// Each kind times `factor`, cut to whole units.
Resource scale(const Resource& amount, float factor);

/// Compares and rounds resources as YARN's calculators do: by memory alone, or by the largest
/// shares of a total. Precision is theirs too, since the last bit changes decisions.
struct Calculator {
  bool dominant = false;
  Lane lanes = 1;  ///< The kinds that count are those before this.
  Resource minimum;
  Resource total;

  /// Negative, zero or positive as `a` is less than, equal to or greater than `b`.
  int compare(const Resource& a, const Resource& b) const {
    if (dominant) return compare_shares(a, b);
    return static_cast<int>(a[lane::memory] > b[lane::memory]) -
           static_cast<int>(a[lane::memory] < b[lane::memory]);
  }
  bool less(const Resource& a, const Resource& b) const { return compare(a, b) < 0; }

  /// One whole operand, `a` on a tie.
  Resource lesser(const Resource& a, const Resource& b) const { return less(b, a) ? b : a; }
  Resource greater(const Resource& a, const Resource& b) const { return less(a, b) ? b : a; }

  bool fits(const Resource& size, const Resource& room) const {
    for (Lane lane = 0; lane < lanes; ++lane) {
      if (size[lane] > room[lane]) return false;
    }
    return true;
  }
  bool any_positive(const Resource& amount) const { return !fits(amount, Resource{}); }

  float ratio(const Resource& a, const Resource& b) const;
  float divide(const Resource& a, const Resource& b) const;

  /// To a multiple of the minimum allocation.
  Resource up(Resource amount) const;
  Resource down(Resource amount) const;
  Resource scale_up(const Resource& amount, float factor) const;

 private:
  /// Zero unless one has at least as much of every kind, and more of some.
  int compare_amounts(const Resource& a, const Resource& b) const;
  int compare_shares(const Resource& a, const Resource& b) const;
  int compare_all_shares(const Resource& a, const Resource& b) const;
  double share(const Resource& amount, Lane lane) const;
  double largest_share(const Resource& amount) const;
};

}  // namespace heddle
