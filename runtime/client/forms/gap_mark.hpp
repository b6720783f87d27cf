#pragma once

#include <cstdint>
#include <string>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle {

/// The line that stands in a task's output for what its node has dropped.
inline std::string gap_mark(std::uint64_t bytes, const std::string& node) {
  return fmt::format("\n[heddle: {} bytes were dropped here, since the disk of {} was short]\n",
                     bytes, printable(node));
}

}  // namespace heddle
