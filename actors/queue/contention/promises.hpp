#pragma once

#include "actors/queue/ledger.hpp"

namespace heddle {

/// Brings promises and marks back in line with a cluster that has moved on, before any notice or
/// kill: a promise that is no longer owed or cannot be kept is dropped, and a victim that is no
/// longer fair game or no longer needed is spared. Returns whether any promise was dropped.
bool reconcile_promises(Ledger& ledger);

}  // namespace heddle
