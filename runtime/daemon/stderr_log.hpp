#pragma once

#include <string>

#include "runtime/base/loop/log.hpp"
#include "runtime/daemon/daemon.hpp"

namespace heddle {

/// Writes a line for each entry, with the time, the level and `speaker`.
Log stderr_log(const std::string& speaker, LogFormat format);

}  // namespace heddle
