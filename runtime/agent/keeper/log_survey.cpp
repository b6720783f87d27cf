#include "runtime/agent/keeper/log_survey.hpp"

#include <algorithm>

#include <sys/stat.h>
#include <unistd.h>

#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {

namespace fs = std::filesystem;

LogFile examine(const std::string& path) {
  constexpr std::uintmax_t block = 4 * limits::kib;  // The least that a file takes of the disk.
  struct stat status{};
  ::lstat(path.c_str(), &status);
  const std::chrono::system_clock::time_point written{
      std::chrono::seconds{status.st_mtim.tv_sec} +
      std::chrono::nanoseconds{status.st_mtim.tv_nsec}};
  const bool has_holes = (status.st_mode & S_ISVTX) != 0 || path.ends_with(Logs::read_mark_suffix);
  const std::uintmax_t size = status.st_size;
  return {path, written, size,
          std::max<std::uintmax_t>(has_holes ? status.st_blocks * S_BLKSIZE : size, block)};
}

std::vector<LogFolder> survey(const Logs& logs) {
  std::vector<LogFolder> folders;
  for (const auto& path : entries_of(logs.root())) {
    auto& folder = folders.emplace_back(LogFolder{examine(path)});
    std::error_code fault;
    for (fs::directory_iterator at{path, fault}, end; !fault && at != end; at.increment(fault)) {
      const auto written = folder.files.emplace_back(examine(at->path().native())).written;
      folder.itself.written = std::max(folder.itself.written, written);
    }
  }
  return folders;
}

void remove_file(const LogFile& file) {
  ::unlink(file.path.c_str());
  ::rmdir(fs::path{file.path}.parent_path().c_str());
}

}  // namespace heddle::keeper
