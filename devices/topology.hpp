#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "protocol/wire/wire.hpp"

namespace heddle {

enum class Spacing : std::uint8_t { packed, spread };

/// What it costs two devices of one node to talk: the plugin's word, or else by NUMA node.
int cost_between(const wire::DeviceReport& a, const wire::DeviceReport& b);

/// The positions in `free`, ascending, of `count` devices that are as close as can be found, or
/// as far apart. Among equals it leaves the best links unbroken for the next task.
std::vector<std::size_t> pick_by_links(std::span<const wire::DeviceReport* const> free,
                                       std::size_t count, Spacing spacing);

}  // namespace heddle
