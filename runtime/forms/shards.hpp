#pragma once

#include <filesystem>
#include <vector>

#include "heddle/job.hpp"

namespace heddle {

/// Reads the file of `--each`: a line for each task, `ARGUMENT[<TAB>host,host]`. Throws `Error`.
/// The first line that was probably not meant as a task adds to `warnings`.
std::vector<Shard> read_shards(const std::filesystem::path& file,
                               std::vector<std::string>& warnings);

}  // namespace heddle
