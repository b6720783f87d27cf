#include "runtime/gateways/yarn/node/container_logs.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/log_files.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/logs.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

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

fs::path ContainerLogs::copy_of(const AttemptKey& key, const std::string& name) const {
  return keeper::Logs{state_}.folder_of(key) /
         fmt::format("{}.{}.file.{}", key.task, key.number, flattened(name));
}

std::vector<std::string> ContainerLogs::copied_names(const AttemptKey& key) const {
  const auto stem = copy_of(key, "");
  std::vector<std::string> names;
  std::error_code fault;
  for (fs::directory_iterator at{stem.parent_path(), fault}, end; at != end; at.increment(fault)) {
    if (!at->path().native().starts_with(stem.native())) continue;
    auto& name = names.emplace_back(at->path().native().substr(stem.native().size()));
    boost::replace_all(name, "%2F", "/");
    boost::replace_all(name, "%25", "%");
  }
  return names;
}

Descriptor ContainerLogs::create(const AttemptKey& key, const std::string& name) const {
  const auto file = copy_of(key, name);
  Descriptor created;
  // More than once, since pruning removes a folder that is empty.
  for (int tries = 0; tries < 3 && !created; ++tries) {
    ::mkdir(file.parent_path().parent_path().c_str(), S_IRWXU);
    ::mkdir(file.parent_path().c_str(), S_IRWXU);
    created = Descriptor{::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  }
  return created;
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
