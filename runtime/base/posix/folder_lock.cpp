#include "runtime/base/posix/folder_lock.hpp"

#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = "heddle.lock";

Descriptor open_lock(const fs::path& folder) {
  std::error_code fault;
  if (fs::create_directories(folder, fault)) fs::permissions(folder, fs::perms::owner_all, fault);
  if (!fault) {
    Descriptor file{::open((folder / lock_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (file) return file;
    fault.assign(errno, std::generic_category());
  }
  throw Error{fmt::format("cannot use {} as a state folder: {}", printable(folder.string()),
                          fault.message())};
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder) : file_{open_lock(folder)} {
  struct flock whole{.l_type = F_WRLCK};
  if (::fcntl(file_.get(), F_OFD_SETLK, &whole) == 0) return;
  throw Error{fmt::format("another heddle is using {}; stop it, or choose another --state",
                          printable(folder.string()))};
}

bool FolderLock::is_held(const fs::path& folder) {
  const Descriptor file{::open((folder / lock_name).c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock whole{.l_type = F_RDLCK};
  return file && ::fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

}  // namespace heddle
