#pragma once

#include <cstdint>
#include <vector>

namespace heddle {

/// One Cap'n Proto message. Words, because it is read in place and must be aligned.
using Frame = std::vector<std::uint64_t>;

}  // namespace heddle
