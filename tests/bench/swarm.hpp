#pragma once

#include <filesystem>
#include <string>

namespace heddle::bench {

/// Joins a real manager as this many nodes of 8 CPUs, each on a connection of its own, whose tasks
/// seem to run for one to three minutes. Says "joined" on stdout once all have. At TERM it returns,
/// in JSON, how many connections were lost and how many tasks were started.
std::string swarm(const std::filesystem::path& credential_file, std::uint32_t nodes);

}  // namespace heddle::bench
