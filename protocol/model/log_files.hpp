#pragma once

namespace heddle::wire {

/// As the `file` of a `ReadOutput`, asks for the names of all in `Output::files`. The answer for
/// any other name has that name there, if the file exists.
inline constexpr const char* whole_log_folder = ".";

}  // namespace heddle::wire
