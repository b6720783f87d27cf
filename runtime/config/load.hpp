#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/model/config.hpp"

// Each of these returns a valid configuration, or throws `Error` with the file, key and cause.
namespace heddle {

struct LoadedConfig {
  Config config;
  std::vector<std::string> warnings;
};

/// YARN's XML files or one heddle.toml, with any host-to-rack tables.
/// With no files, there is one queue, `default`, under Heddle's rules.
LoadedConfig load_config(std::span<const std::filesystem::path> files);

/// The keys and values that YARN's files would hold.
LoadedConfig config_from_yarn_settings(const std::map<std::string, std::string>& settings);

/// The text of a heddle.toml. `origin` names it in messages.
LoadedConfig config_from_toml(std::string_view text, std::string_view origin);

/// A heddle.toml that reads back as the same configuration.
std::string to_toml(const Config& cluster);

}  // namespace heddle
