#pragma once

#include <vector>

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// The marked tasks to kill now. One whose grace is over lives on while its room is of no use
/// without that of another which still has time, since the need for both may yet pass.
std::vector<GrantId> due_evictions(const Ledger& ledger, TimePoint now);

}  // namespace heddle
