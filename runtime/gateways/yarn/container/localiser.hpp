#pragma once

#include <filesystem>
#include <span>

#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// Makes a private copy of a container's file in `store`, a folder for it alone, and a link to that
/// in `work`. `fetch` is the operator's command for other schemes than file. Throws `Error`.
void localise(const pb::LaunchContext::File& file, const std::filesystem::path& store,
              const std::filesystem::path& work, std::span<const std::string> fetch);

}  // namespace heddle::yarn
