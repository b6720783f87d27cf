#pragma once

#include <chrono>
#include <filesystem>

#include "devices/plugin_call.hpp"

namespace heddle {

/// Copies each bitstream into STATE/bitstreams, reading it with its user's rights, so that a plugin
/// gets what that user could read and nobody can change it meanwhile. Gives up on a file that takes
/// longer than `patience`.
FetchBitstream make_bitstream_copier(const std::filesystem::path& state,
                                     std::chrono::milliseconds patience);

}  // namespace heddle
