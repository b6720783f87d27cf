#include "runtime/agent/keeper/log_pruning.hpp"

#include <algorithm>
#include <iterator>

#include "runtime/agent/keeper/log_survey.hpp"

namespace heddle::keeper {
namespace {

using Paths = std::set<std::string>;

/// Returns the files of the jobs that stay.
std::vector<LogFile> prune_jobs(const Logs& logs, const Paths& in_use, std::size_t most) {
  auto folders = survey(logs);
  for (auto& folder : folders)
    std::erase_if(folder.files, [&](const LogFile& file) { return in_use.contains(file.path); });
  std::ranges::sort(folders, std::greater{},
                    [](const LogFolder& folder) { return folder.itself.written; });

  std::vector<LogFile> kept;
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
  std::ranges::sort(files, std::greater{}, &LogFile::written);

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
