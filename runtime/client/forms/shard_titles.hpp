#pragma once

#include <optional>

#include "runtime/client/forms/shards.hpp"

namespace heddle {

/// The shard that is so unlike the others that it must be a title, a heading, a comment or a
/// total, if there is one.
std::optional<std::size_t> find_title(const ShardFile& file);

}  // namespace heddle
