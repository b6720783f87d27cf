#pragma once

namespace heddle::keeper {

/// Returns in a child, which is to become a container's runtime. This process stays behind in the
/// same group, and ends as that child does. But a runtime may die of a signal to the group that the
/// command in it is heeding, such as Ctrl-C or a warning, and then it ends as the command does. As
/// the session's leader it also keeps a terminal from being hung up meanwhile. Throws `Error`.
void leave_usher_behind();

}  // namespace heddle::keeper
