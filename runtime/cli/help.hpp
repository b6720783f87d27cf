#pragma once

#include <span>
#include <string>

#include "runtime/cli/invocation.hpp"
#include "runtime/cli/palette.hpp"

namespace heddle::cli {

/// `heddle --help`.
std::string overview(Palette palette);

/// `heddle VERB --help`.
std::string help_text(const Synopsis& synopsis, std::span<const OptionGroup> groups,
                      Palette palette);

}  // namespace heddle::cli
