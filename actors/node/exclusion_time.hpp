#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "protocol/model/limits.hpp"

namespace heddle {

/// How long a failing node is left alone, if it has been left alone that many times before.
inline std::chrono::seconds exclusion_time(std::uint32_t before) {
  return std::min<std::chrono::seconds>(limits::first_exclusion * (1 << std::min(before, 16U)),
                                        limits::longest_exclusion);
}

}  // namespace heddle
