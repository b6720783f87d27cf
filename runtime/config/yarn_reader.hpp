#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/config/hadoop_settings.hpp"
#include "runtime/config/hadoop_values.hpp"
#include "runtime/config/load.hpp"

namespace heddle::config::yarn {

/// What to do with a harmless leftover of an older release, which YARN 3.4 refuses.
enum class Leftovers : std::uint8_t { refuse, warn };

LoadedConfig read(HadoopSettings& settings, Leftovers leftovers);

/// The steps of `read` that have files of their own.
void read_queues(HadoopSettings& settings, const Units& units, Leftovers leftovers, Config& config);
void warn_of_unread_keys(HadoopSettings& settings, const Config& config);

/// The first unread key below `path` that looks like a capacity, with why it went unread.
std::optional<std::string> unread_capacity(const HadoopSettings& settings, const Config& config,
                                           std::string_view path);

}  // namespace heddle::config::yarn
