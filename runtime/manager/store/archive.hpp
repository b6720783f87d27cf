#pragma once

#include <filesystem>
#include <vector>

#include "runtime/manager/store/records.hpp"

// The file of `heddle store export`: a line with the store's version, a line with the SHA-256 of
// the rest, and then each record as a frame of the wire. Both of these throw `Error`.
namespace heddle {

void write_archive(const std::filesystem::path& file, const std::vector<Frame>& records);
std::vector<Frame> read_archive(const std::filesystem::path& file);

}  // namespace heddle
