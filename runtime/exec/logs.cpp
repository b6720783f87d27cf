#include "runtime/exec/logs.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "heddle/error.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;

Descriptor create_file(const fs::path& file) {
  const auto make_folder = [](const fs::path& folder) {
    return ::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST;
  };
  // More than two tries, since an old and empty folder may be pruned just now.
  for (int tries = 0; tries < 3; ++tries) {
    Descriptor created{::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    if (created) return created;
    if (errno != ENOENT) break;
    if (!make_folder(file.parent_path().parent_path()) || !make_folder(file.parent_path())) break;
  }
  const auto cause = system_message();
  throw Error{fmt::format("cannot write the task's output to {} ({}); check the node's disk",
                          printable(file.string()), cause)};
}

std::uint64_t size_of(const fs::path& file) {
  std::error_code absent;
  const auto size = fs::file_size(file, absent);
  return absent ? 0 : size;
}

std::uint64_t finish_file(const fs::path& file) {
  const auto size = size_of(file);
  if (size == 0) ::unlink(file.c_str());
  return size;
}

std::string read_chunk(const fs::path& file, std::uint64_t from, std::uint64_t size) {
  if (size <= from) return {};
  std::string chunk(std::min<std::uint64_t>(size - from, limits::output_chunk_bytes), '\0');
  // The task owns the file, and could otherwise hold up the agent with a lease on it.
  const Descriptor source{::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  const auto got = ::pread(source.get(), chunk.data(), chunk.size(), static_cast<off_t>(from));
  chunk.resize(std::max<ssize_t>(got, 0));
  return chunk;
}

}  // namespace

bool Logs::exist() const { return ::access(root_.c_str(), F_OK) == 0; }

fs::path Logs::folder_of(const AttemptKey& key) const {
  return root_ / fmt::format("{}-{}", key.epoch, key.job);
}

fs::path Logs::file_of(const AttemptKey& key, const char* stream) const {
  return folder_of(key) / fmt::format("{}.{}.{}", key.task, key.number, stream);
}

Logs::Files Logs::create(const AttemptKey& key) const {
  return {create_file(file_of(key, "out")), create_file(file_of(key, "err"))};
}

void Logs::append(const AttemptKey& key, std::string_view bytes) const {
  const Descriptor file{::open(file_of(key, "out").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
  write_all(file.get(), bytes);
}

OutputOffsets Logs::finish(const AttemptKey& key) const {
  return {finish_file(file_of(key, "out")), finish_file(file_of(key, "err"))};
}

Launcher::Output Logs::read(const AttemptKey& key, OutputOffsets from) const {
  const auto out = file_of(key, "out");
  const auto err = file_of(key, "err");
  const OutputOffsets written{size_of(out), size_of(err)};
  return {read_chunk(out, from.out, written.out), read_chunk(err, from.err, written.err), written};
}

}  // namespace heddle::keeper
