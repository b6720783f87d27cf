#pragma once

#include <filesystem>
#include <string_view>

namespace heddle::yarn {

/// By its name, as Hadoop decides it.
bool is_archive(std::string_view name);

/// Unpacks a zip or tar file into a folder that it makes. Throws `Error` for an entry that would
/// be written anywhere else, or that is no file, folder or link.
void unpack(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace heddle::yarn
