#pragma once

#include <optional>
#include <string>

#include "heddle/job.hpp"

// Reading the script that is kept with a job. Both throw `Error` if it is past its limit.
namespace heddle {

/// The script that the job's command names, if this machine has it. The job's folder is absolute.
std::optional<ScriptCopy> script_of(const JobSpec& spec);

/// Nothing if the file is unreadable, no regular file, or a binary.
std::optional<std::string> read_script(const std::string& path);

}  // namespace heddle
