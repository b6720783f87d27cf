#pragma once

#include <string>
#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// Makes `next` fit to replace the running configuration, and returns warnings about what only a
/// restart can change. Throws `Error` if it cannot take its place.
std::vector<std::string> prepare_reload(const Ledger& ledger, Config& next);

}  // namespace heddle
