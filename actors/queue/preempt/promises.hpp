#pragma once

#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// Brings promises and marks back in line with a cluster that has moved on, before any notice or
/// kill: a promise that is no longer owed or cannot be kept is dropped, and a victim that is no
/// longer fair game or no longer needed is spared. Returns whether any promise was dropped.
bool reconcile_promises(Ledger& ledger);

/// For a configuration that has just begun to spare long work: takes the marks off such tasks.
void spare_long_work(Ledger& ledger, TimePoint now);

}  // namespace heddle
