#pragma once

#include <optional>
#include <string>

#include "heddle/job.hpp"

namespace heddle {

/// Gives the job this process's folder, environment, umask and soft limits, less what describes
/// this host, this login session or a job that this process runs in. What the job has already
/// stays.
void inherit_from_this_process(JobSpec& spec);

// Reading the script that is kept with a job. Both throw `Error` if it is past its limit.

/// The script that the job's command names, if this machine has it. The job's folder is absolute.
std::optional<ScriptCopy> script_of(const JobSpec& spec);

/// Nothing if the file is unreadable, no regular file, or a binary.
std::optional<std::string> read_script(const std::string& path);

}  // namespace heddle
