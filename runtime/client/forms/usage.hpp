#pragma once

#include <string_view>
#include <vector>

#include "heddle/cluster.hpp"

namespace heddle {

using UsageColumn = std::string Usage::*;

/// For "user" or "queue", the other of the two. Throws `Error`.
UsageColumn column_dropped_by(std::string_view grouping);
/// Adds up the rows that differ only in the column that is `dropped`.
std::vector<Usage> without(std::vector<Usage> rows, UsageColumn dropped);

}  // namespace heddle
