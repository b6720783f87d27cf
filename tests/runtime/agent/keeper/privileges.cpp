#include "tests/runtime/agent/keeper/privileges.hpp"

#include <catch2/catch.hpp>
#include <sched.h>
#include <sys/mount.h>

#include "runtime/base/posix/descriptor.hpp"

namespace heddle::testing {

namespace fs = std::filesystem;

bool is_root() {
  if (::geteuid() == 0) return true;
  WARN("SKIPPED: only root can act as another user");
  return false;
}

PrivateMount PrivateMount::small_disk(const fs::path& folder, const std::string& options) {
  return {"tmpfs", folder, 0, options.c_str()};
}

PrivateMount PrivateMount::stand_in(const fs::path& file, const fs::path& real) {
  return {file.c_str(), real, MS_BIND, nullptr};
}

PrivateMount::PrivateMount(const char* source, fs::path target, unsigned long flags,
                           const char* options)
    : target_{std::move(target)},
      mounted_{::unshare(CLONE_NEWNS) == 0 &&
               ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               ::mount(source, target_.c_str(), "tmpfs", flags, options) == 0} {
  if (mounted_) return;
  const auto cause = system_message();
  WARN("SKIPPED: cannot make a private mount (" << cause << ")");
}

PrivateMount::~PrivateMount() {
  if (mounted_) ::umount2(target_.c_str(), MNT_DETACH);
}

}  // namespace heddle::testing
