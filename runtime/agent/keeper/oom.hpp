#pragma once

#include <cstdint>

// Whom the kernel kills when memory runs out: first the tasks that have no limit, and Heddle's own
// processes last.
namespace heddle::keeper {

/// Puts this process last. That takes root, and otherwise its small size has to do.
void shield_from_oom_killer();

/// Gives this process a task's place. It may be the child of a vfork.
void expose_to_oom_killer(bool has_memory_limit) noexcept;

/// Since the node started.
std::int64_t oom_kills_on_node();

}  // namespace heddle::keeper
