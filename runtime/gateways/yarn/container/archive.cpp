#include <algorithm>
#include <array>
#include <memory>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <unistd.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/container/container.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

using Handle = std::unique_ptr<archive, int (*)(archive*)>;

constexpr std::size_t block_bytes = 256 * limits::kib;

void check(const Handle& handle, la_ssize_t code) {
  if (code >= ARCHIVE_OK) return;
  const char* const cause = archive_error_string(handle.get());
  throw Error{printable(cause == nullptr ? "it is damaged" : cause)};
}

Handle open_reader(const fs::path& file) {
  Handle reader{archive_read_new(), archive_read_free};
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_zip(reader.get());
  check(reader, archive_read_open_filename(reader.get(), file.c_str(), block_bytes));
  return reader;
}

/// Writes entries below the working folder.
class Unpacker {
 public:
  explicit Unpacker(const fs::path& file) : reader_{open_reader(file)} {
    archive_write_disk_set_options(writer_.get(), ARCHIVE_EXTRACT_TIME |
                                                      ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                                                      ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                                      ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS);
  }

  void run() {
    for (std::size_t count = 1; auto* const entry = next_entry(); ++count) {
      if (count > limits::archive_entries)
        throw Error{fmt::format("it has more than {} entries", limits::archive_entries)};
      try {
        write(entry);
      } catch (const Error& fault) {
        const char* const name = archive_entry_pathname(entry);
        throw Error{fmt::format("{}: {}", quote(name == nullptr ? "" : name), fault.what())};
      }
    }
    check(writer_, archive_write_close(writer_.get()));
  }

 private:
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const int code = archive_read_next_header(reader_.get(), &entry);
    if (code != ARCHIVE_WARN) check(reader_, code);
    return code == ARCHIVE_EOF ? nullptr : entry;
  }

  void write(archive_entry* entry) {
    const auto type = archive_entry_filetype(entry);
    if (type == AE_IFCHR || type == AE_IFBLK || type == AE_IFIFO || type == AE_IFSOCK)
      throw Error{"it is no file, folder or link"};
    // So that its owner can clear it away.
    const auto mode = archive_entry_perm(entry) | (type == AE_IFDIR ? S_IRWXU : S_IRUSR);
    archive_entry_set_perm(entry, mode);
    check(writer_, archive_write_header(writer_.get(), entry));
    copy_content();
    check(writer_, archive_write_finish_entry(writer_.get()));
  }

  void copy_content() {
    const void* block = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    for (;;) {
      const int code = archive_read_data_block(reader_.get(), &block, &size, &offset);
      if (code == ARCHIVE_EOF) return;
      check(reader_, code);
      bytes_ += size;
      if (bytes_ > limits::archive_bytes)
        throw Error{
            fmt::format("more than {} MiB is unpacked", limits::archive_bytes / limits::mib)};
      if (size == 0) continue;
      check(writer_, archive_write_data_block(writer_.get(), block, size, offset));
    }
  }

  Handle reader_;
  Handle writer_{archive_write_disk_new(), archive_write_free};
  std::uintmax_t bytes_ = 0;
};

}  // namespace

bool is_archive(std::string_view name) {
  constexpr std::array endings{".zip", ".jar", ".tar", ".tar.gz", ".tgz"};
  return std::ranges::any_of(
      endings, [lower = to_lower(name)](const char* ending) { return lower.ends_with(ending); });
}

// libarchive's guards hold for paths that are relative to the working folder.
void unpack(const fs::path& file, const fs::path& folder) {
  struct Return {
    fs::path to = fs::current_path();
    ~Return() { std::ignore = ::chdir(to.c_str()); }
  } const back;
  Unpacker unpacker{file};
  fs::create_directory(folder);
  fs::current_path(folder);
  unpacker.run();
}

}  // namespace heddle::yarn
