#include "runtime/gateways/yarn/node/container_logs.hpp"

#include <algorithm>
#include <memory>

#include <boost/algorithm/string/replace.hpp>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/log_files.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/logs/logs.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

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

std::string chunk_of(const Descriptor& file, std::uint64_t from, std::uint64_t end) {
  if (end <= from) return {};
  std::string chunk(std::min<std::uint64_t>(end - from, limits::output_chunk_bytes), '\0');
  const auto got = ::pread(file.get(), chunk.data(), chunk.size(), static_cast<off_t>(from));
  chunk.resize(std::max<ssize_t>(got, 0));
  return chunk;
}

bool copy_range(const Descriptor& source, std::uint64_t from, std::uint64_t end,
                const Descriptor& target) {
  for (; from < end; from += limits::output_chunk_bytes) {
    if (!write_all(target.get(), chunk_of(source, from, end))) return false;
  }
  return true;
}

bool copy_ends(const Descriptor& source, std::uint64_t size, std::uint64_t kept,
               const Descriptor& target) {
  if (kept == size) return copy_range(source, 0, size, target);
  const auto gap = fmt::format("\n[heddle: the node has dropped {} bytes here]\n", size - kept);
  return copy_range(source, 0, kept / 2, target) && write_all(target.get(), gap) &&
         copy_range(source, size - (kept - kept / 2), size, target);
}

std::string flattened(std::string name) {
  boost::replace_all(name, "%", "%25");
  boost::replace_all(name, "/", "%2F");
  return name;
}

/// A name that is too long for its copy is cut, and `number` keeps it apart from the others.
std::string short_enough(std::string name, std::size_t number) {
  const auto fits = [&] { return flattened(name).size() <= limits::container_log_name_bytes; };
  if (fits()) return name;
  while (!fits()) name.pop_back();
  return fmt::format("{}~{}", name, number);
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

fs::path ContainerLogs::copy_of(const AttemptKey& key, const std::string& name) const {
  return keeper::Logs{state_}.folder_of(key) /
         fmt::format("{}.{}.file.{}", key.task, key.number, flattened(name));
}

std::vector<std::string> ContainerLogs::copied_names(const AttemptKey& key) const {
  const auto stem = copy_of(key, "");
  std::vector<std::string> names;
  for (const auto& file : entries_of(stem.parent_path())) {
    if (!file.native().starts_with(stem.native())) continue;
    auto& name = names.emplace_back(file.native().substr(stem.native().size()));
    boost::replace_all(name, "%2F", "/");
    boost::replace_all(name, "%25", "%");
  }
  return names;
}

Descriptor ContainerLogs::create(const AttemptKey& key, const std::string& name) const {
  return keeper::Logs::create_file(copy_of(key, name), O_TRUNC);
}

std::uint64_t ContainerLogs::allowance() const {
  std::error_code unknown;
  return std::min(limits::container_log_bytes, fs::space(state_, unknown).available / 4);
}

void ContainerLogs::keep(const AttemptKey& key, const LogFolder& folder,
                         std::uint64_t most_bytes) const {
  auto [files, omissions] = folder.survey();
  // The smallest first, so that what each leaves of an even share goes to the larger ones.
  std::ranges::sort(files, {}, &LogFolder::File::bytes);
  auto sharers = files.size();
  for (const auto& [name, bytes] : files) {
    const auto kept = std::min(bytes, most_bytes / sharers--);
    most_bytes -= kept;
    const auto source = folder.open(name);
    const auto target = source ? create(key, short_enough(name, sharers)) : Descriptor{};
    if (target && copy_ends(source, bytes, kept, target)) continue;
    const auto cause = system_message();
    omissions.push_back(fmt::format("{} ({})", quote(name), cause));
  }
  if (omissions.empty()) return;
  omissions.resize(std::min(omissions.size(), limits::container_log_files));
  const auto note = create(key, omissions_file);
  for (const auto& each : omissions) write_all(note.get(), fmt::format("Not kept: {}\n", each));
}

wire::Output ContainerLogs::read(const AttemptKey& key, const std::optional<LogFolder>& folder,
                                 const std::string& file, std::uint64_t from) const {
  wire::Output output;
  if (file == wire::whole_log_folder) {
    if (folder) {
      for (auto& each : folder->survey().files) output.files.push_back(std::move(each.name));
    } else {
      output.files = copied_names(key);
    }
    std::ranges::sort(output.files);
    return output;
  }
  const auto source = folder ? folder->open(file)
                             : Descriptor{::open(copy_of(key, file).c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat status{};
  if (::fstat(source.get(), &status) != 0) return output;
  output.files = {file};
  output.written.out = status.st_size;
  output.out = chunk_of(source, from, output.written.out);
  return output;
}

}  // namespace heddle::yarn
