#pragma once

namespace heddle::yarn {

/// The word after `heddle` in every container's command.
inline constexpr const char* container_verb = "yarn-container";

/// Makes the container's folder and fetches its files, and then becomes its command. All of that is
/// done as the job's user and within the task's limits. Returns only by throwing.
[[noreturn]] void run_container();

}  // namespace heddle::yarn
