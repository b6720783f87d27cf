#pragma once

#include "actors/queue/state/constraints.hpp"
#include "actors/queue/state/ledger.hpp"

namespace heddle {

/// Whether a task would have to program a board on `offered`, while another node has room for it
/// and boards that hold its bitstream. That node's next offer is seconds away, and programming
/// takes minutes.
bool loaded_board_is_free_elsewhere(const Ledger& ledger, const SchedulerNode& offered,
                                    const Resource& size, const Constraints& constraints);

}  // namespace heddle
