#pragma once

#include <optional>
#include <span>
#include <string>

namespace heddle {

/// Which word of a command would name its script: the program, or an interpreter's first argument,
/// also behind wrappers such as `env`. `folder` is where the command is to run.
std::optional<std::size_t> script_word(std::span<const std::string> command,
                                       const std::string& folder);

}  // namespace heddle
