#include "runtime/exec/log_pruning.hpp"

#include <algorithm>
#include <iterator>

#include <sys/stat.h>

#include "runtime/exec/system.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;
using Time = std::chrono::system_clock::time_point;
using Paths = std::set<std::string>;

struct Entry {
  std::string path;  ///< An `fs::path` takes several times the memory.
  Time written;
  std::uintmax_t bytes = 0;
};

struct JobFolder {
  Entry itself;  ///< It counts as written when any of its files was.
  std::vector<Entry> files;
};

Entry examine(const std::string& path) {
  constexpr std::uintmax_t block = 4 * limits::kib;  // The least that a file takes of the disk.
  struct stat status{};
  ::lstat(path.c_str(), &status);
  const Time written{std::chrono::seconds{status.st_mtim.tv_sec} +
                     std::chrono::nanoseconds{status.st_mtim.tv_nsec}};
  return {path, written, std::max<std::uintmax_t>(status.st_size, block)};
}

JobFolder survey(const fs::path& path, const Paths& in_use) {
  JobFolder folder{examine(path)};
  std::error_code fault;
  for (fs::directory_iterator at{path, fault}, end; !fault && at != end; at.increment(fault)) {
    const auto& file = at->path().native();
    if (in_use.contains(file)) continue;
    const auto written = folder.files.emplace_back(examine(file)).written;
    folder.itself.written = std::max(folder.itself.written, written);
  }
  return folder;
}

/// A folder goes with its last file.
void remove_file(const Entry& file) {
  ::unlink(file.path.c_str());
  ::rmdir(fs::path{file.path}.parent_path().c_str());
}

/// Returns the files of the jobs that stay.
std::vector<Entry> prune_jobs(const Logs& logs, const Paths& in_use, std::size_t most) {
  std::vector<JobFolder> folders;
  for (const auto& path : entries_of(logs.root())) folders.push_back(survey(path, in_use));
  std::ranges::sort(folders, std::greater{},
                    [](const JobFolder& folder) { return folder.itself.written; });

  std::vector<Entry> kept;
  std::size_t jobs = 0;
  for (auto& folder : folders) {
    if (in_use.contains(folder.itself.path) || ++jobs <= most) {
      std::ranges::move(folder.files, std::back_inserter(kept));
      continue;
    }
    // Only what was surveyed: the keeper works on, and may have started another of its tasks.
    for (const auto& file : folder.files) ::unlink(file.path.c_str());
    ::rmdir(folder.itself.path.c_str());
  }
  return kept;
}

}  // namespace

void prune(const Logs& logs, std::span<const AttemptKey> in_use, const LogBounds& bounds) {
  const auto read_by_now = std::chrono::system_clock::now() - bounds.reading_time;
  Paths spared;
  for (const auto& key : in_use) {
    spared.insert({logs.folder_of(key), logs.file_of(key, "out"), logs.file_of(key, "err")});
  }
  auto files = prune_jobs(logs, spared, bounds.jobs);
  std::ranges::sort(files, std::greater{}, &Entry::written);

  std::size_t count = 0;
  std::uintmax_t bytes = 0;
  for (const auto& file : files) {
    bytes += file.bytes;
    const bool too_many = ++count > bounds.files;
    if (too_many || (bytes > bounds.bytes && file.written < read_by_now)) remove_file(file);
  }
}

void LogGrowth::add(const AttemptKey& key, OutputOffsets sizes) {
  jobs_.insert(key.job);
  files_ += (sizes.out > 0 ? 1 : 0) + (sizes.err > 0 ? 1 : 0);
  bytes_ += sizes.out + sizes.err;
}

bool LogGrowth::calls_for_pruning() const {
  constexpr LogBounds bounds;
  constexpr std::size_t parts = 20;
  return jobs_.size() >= bounds.jobs / parts || files_ >= bounds.files / parts ||
         bytes_ >= bounds.bytes / parts;
}

}  // namespace heddle::keeper
