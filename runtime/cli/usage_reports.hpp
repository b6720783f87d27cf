#pragma once

#include <span>

#include "heddle/cluster.hpp"
#include "runtime/cli/palette.hpp"

namespace heddle::cli {

std::string usage_as_text(std::span<const Usage> rows, Palette palette = {});
/// A name that a spreadsheet would take for a formula gets an apostrophe in front.
std::string usage_as_csv(std::span<const Usage> rows);

}  // namespace heddle::cli
