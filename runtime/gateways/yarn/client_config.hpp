#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "heddle/cluster.hpp"

namespace heddle::yarn {

/// Makes `folder` a HADOOP_CONF_DIR for the gateway at `address`. Returns what the user should know
/// of files that were there. Throws `Error`.
std::vector<std::string> write_client_config(const std::filesystem::path& folder,
                                             const std::string& address,
                                             std::span<const NodeStatus> nodes);

}  // namespace heddle::yarn
