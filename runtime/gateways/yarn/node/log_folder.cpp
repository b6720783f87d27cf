#include "runtime/gateways/yarn/node/log_folder.hpp"

#include <algorithm>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::yarn {
namespace {

// Without O_NONBLOCK, a FIFO or a lease would hold the agent up.
constexpr int warily = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

Descriptor open_folder(int parent, const char* name) {
  return Descriptor{::openat(parent, name, warily | O_DIRECTORY)};
}

/// All zeros, if there is no such thing. With no `name`, that of `at` itself.
struct stat status_of(const Descriptor& at, const char* name = "") {
  struct stat status{};
  ::fstatat(at.get(), name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
  return status;
}

std::vector<std::string> first_names_in(const Descriptor& folder, std::size_t most) {
  auto own = open_folder(folder.get(), ".");
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> stream{::fdopendir(own.get())};
  if (!stream) return {};
  own.release();
  std::vector<std::string> names;
  while (names.size() < most) {
    const auto* const entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

LogFolder::LogFolder(const std::filesystem::path& container) {
  const auto scratch = open_folder(AT_FDCWD, container.parent_path().c_str());
  if (status_of(scratch).st_uid != ::geteuid()) return;
  const auto own = open_folder(scratch.get(), container.filename().c_str());
  const auto status = status_of(own);
  owner_ = status.st_uid;
  // Whoever may write in another user's folder can move that here.
  is_shared_ = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  if (!is_shared_) folder_ = open_folder(own.get(), "logs");
}

// Another's may be a hard link to what this user cannot read.
bool LogFolder::is_own_file(const struct stat& status) const {
  return S_ISREG(status.st_mode) && status.st_uid == owner_;
}

LogFolder::Contents LogFolder::survey() const {
  if (is_shared_)
    return {{}, {"every file, since other users may write in the container's folder"}};
  Search found;
  search(folder_, "", found);
  if (found.surplus_files > 0) {
    found.omissions.push_back(fmt::format("{} file(s) past the limit of {}", found.surplus_files,
                                          limits::container_log_files));
  }
  if (found.entries > limits::container_log_entries) {
    found.omissions.push_back(
        fmt::format("all past the folder's first {} entries", limits::container_log_entries));
  }
  return {std::move(found.files), std::move(found.omissions)};
}

void LogFolder::search(const Descriptor& folder, const std::string& prefix, Search& found) const {
  const auto names = first_names_in(folder, limits::container_log_entries + 1 - found.entries);
  found.entries += names.size();
  std::vector<std::string> below;
  for (const auto& name : names) {
    const auto status = status_of(folder, name.c_str());
    if (S_ISDIR(status.st_mode)) below.push_back(name);
    if (!is_own_file(status)) continue;
    if (found.files.size() < limits::container_log_files) {
      found.files.push_back({prefix + name, static_cast<std::uint64_t>(status.st_size)});
    } else {
      ++found.surplus_files;
    }
  }
  for (const auto& name : below) {
    if (std::cmp_less(std::ranges::count(prefix, '/'), limits::container_log_depth)) {
      search(open_folder(folder.get(), name.c_str()), prefix + name + '/', found);
    } else {
      found.omissions.push_back(fmt::format("{}, which is more than {} folders deep",
                                            quote(prefix + name), limits::container_log_depth));
    }
  }
}

Descriptor LogFolder::open(const std::string& name) const {
  const std::filesystem::path path{name};
  if (path.is_absolute() || !path.has_filename() || name.find('\0') != std::string::npos) return {};
  auto folder = open_folder(folder_.get(), ".");
  for (const auto& part : path.parent_path()) {
    if (!folder || part == "..") return {};
    folder = open_folder(folder.get(), part.c_str());
  }
  // Before, since opening a device has effects, and after, since the user may swap the file.
  if (!is_own_file(status_of(folder, path.filename().c_str()))) return {};
  Descriptor file{::openat(folder.get(), path.filename().c_str(), warily)};
  return is_own_file(status_of(file)) ? std::move(file) : Descriptor{};
}

}  // namespace heddle::yarn
