#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "protocol/model/limits.hpp"

namespace heddle {

/// The position of one kind in a `Resource`.
using Lane = std::size_t;

namespace lane {
inline constexpr Lane memory = 0;
inline constexpr Lane cpus = 1;
inline constexpr Lane gpu = 2;
inline constexpr Lane fpga = 3;
inline constexpr Lane first_named = gpu;
inline constexpr Lane end = limits::resource_kinds;
}  // namespace lane

/// An amount of every kind, in whole units, so that the ledger adds up exactly. `Kinds` names the
/// lanes.
struct Resource {
  /// Beyond any cluster, and far enough from overflow to add and subtract.
  static constexpr std::int64_t unlimited = std::int64_t{1} << 60;

  std::array<std::int64_t, lane::end> units{};

  static Resource filled(std::int64_t value) {
    Resource result;
    result.units.fill(value);
    return result;
  }

  std::int64_t& operator[](Lane lane) { return units[lane]; }
  std::int64_t operator[](Lane lane) const { return units[lane]; }

  Resource& operator+=(const Resource& other) {
    for (Lane lane = 0; lane < lane::end; ++lane) units[lane] += other[lane];
    return *this;
  }
  Resource& operator-=(const Resource& other) {
    for (Lane lane = 0; lane < lane::end; ++lane) units[lane] -= other[lane];
    return *this;
  }
  friend Resource operator+(Resource a, const Resource& b) { return a += b; }
  friend Resource operator-(Resource a, const Resource& b) { return a -= b; }
  friend Resource operator*(Resource a, std::int64_t count) {
    for (auto& amount : a.units) amount *= count;
    return a;
  }

  bool is_zero() const { return *this == Resource{}; }
  bool operator==(const Resource&) const = default;
};

inline Resource min_each(Resource a, const Resource& b) {
  for (Lane lane = 0; lane < lane::end; ++lane) a[lane] = std::min(a[lane], b[lane]);
  return a;
}

inline Resource max_each(Resource a, const Resource& b) {
  for (Lane lane = 0; lane < lane::end; ++lane) a[lane] = std::max(a[lane], b[lane]);
  return a;
}

/// By how much `size` exceeds `room`, in the kinds that it asks for at all.
inline Resource shortfall(const Resource& size, const Resource& room) {
  Resource lacking;
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (size[lane] > 0 && size[lane] > room[lane]) lacking[lane] = size[lane] - room[lane];
  }
  return lacking;
}

}  // namespace heddle
