#include "runtime/base/posix/private_file.hpp"

#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle {
namespace {

bool is_written(const std::filesystem::path& file, std::string_view content) {
  namespace fs = std::filesystem;
  std::error_code absent;
  return fs::file_size(file, absent) == content.size() &&
         fs::status(file, absent).permissions() ==
             (fs::perms::owner_read | fs::perms::owner_write) &&
         read_file(file, content.size()) == content;
}

}  // namespace

void write_private_file(const std::filesystem::path& file, std::string_view content) {
  if (is_written(file, content)) return;  // So that a daemon can restart on a full disk.
  auto draft = file.string() + ".XXXXXX";
  const Descriptor out{::mkostemp(draft.data(), O_CLOEXEC)};
  if (out && write_all(out.get(), content) && ::fsync(out.get()) == 0 &&
      ::rename(draft.c_str(), file.c_str()) == 0) {
    return;
  }
  const auto cause = system_message();
  if (out) ::unlink(draft.c_str());
  throw Error{fmt::format("cannot write {}: {}", printable(file.string()), cause)};
}

}  // namespace heddle
