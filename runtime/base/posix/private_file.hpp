#pragma once

#include <filesystem>
#include <string_view>

namespace heddle {

/// Replaces a file with one of mode 0600, whole or not at all. Throws `Error`.
void write_private_file(const std::filesystem::path& file, std::string_view content);

}  // namespace heddle
