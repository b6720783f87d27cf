#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/agent/keeper/logs.hpp"

namespace heddle::keeper {

struct LogFile {
  std::string path;  ///< An `fs::path` takes several times the memory.
  std::chrono::system_clock::time_point written;
  std::uintmax_t size = 0;
  std::uintmax_t bytes = 0;  ///< Of the disk.
};

/// One job's.
struct LogFolder {
  LogFile itself;  ///< It counts as written when any of its files was.
  std::vector<LogFile> files;
};

LogFile examine(const std::string& path);
std::vector<LogFolder> survey(const Logs& logs);

/// A folder goes with its last file.
void remove_file(const LogFile& file);

}  // namespace heddle::keeper
