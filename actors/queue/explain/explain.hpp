#pragma once

#include <cstdint>
#include <vector>

#include "actors/queue/leaf.hpp"

namespace heddle {

/// What holds back an application, the chief reason first; nothing if it wants nothing.
std::vector<Reason> explain(const Leaf& leaf, AppId id, TimePoint now, Detail detail);

}  // namespace heddle
