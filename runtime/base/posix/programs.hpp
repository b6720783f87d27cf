#pragma once

#include <filesystem>
#include <string_view>

namespace heddle {

/// One of the programs that come with `heddle`. It is beside the running one, or else in the
/// libexec folder of the same installation, wherever that has been moved. Throws `Error`.
std::filesystem::path find_own_program(std::string_view name);

}  // namespace heddle
