#include "runtime/agent/keeper/state_lock.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/keeper_protocol.hpp"
#include "runtime/agent/keeper/processes.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return status;
}

}  // namespace

StateLock::StateLock(const std::filesystem::path& state) {
  const auto file = state / "keeper.pid";
  const auto unwritable = [&] {
    const auto cause = system_message();
    return Error{fmt::format("cannot write {} ({}); choose another state folder",
                             printable(file.string()), cause)};
  };
  lock_ = Descriptor{::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!lock_) throw unwritable();
  id_ = fmt::format("{:x}.{:x}", status_of(lock_).st_dev, status_of(lock_).st_ino);

  const auto is_vacant = [&] {
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) {
      return status_of(lock_).st_size == 0 || !kill_strays();
    }
    if (errno != EWOULDBLOCK) throw unwritable();
    return false;
  };
  if (!eventually(succession_time, is_vacant)) {
    throw Error{fmt::format(
        "the tasks of an earlier keeper of {} do not end; look for processes that hang in the "
        "kernel, or restart the node",
        printable(state.string()))};
  }

  // For people to read. The number may be another process's by the time a keeper could use it.
  const auto line = fmt::format("{}\n", ::getpid());
  end_cleanly();
  if (::write(lock_.get(), line.data(), line.size()) > 0) return;
  // The next keeper goes by the size alone, which even a full disk has room for.
  if (::ftruncate(lock_.get(), 1) != 0) throw unwritable();
}

bool StateLock::is_void() const { return status_of(lock_).st_nlink == 0; }

void StateLock::end_cleanly() const { std::ignore = ::ftruncate(lock_.get(), 0); }

/// Whether there were any.
bool StateLock::kill_strays() const {
  const auto strays =
      with_descendants(processes_with_variable(fmt::format("{}={}", keeper_variable, id_)));
  kill_groups(strays);
  return !std::ranges::all_of(strays, &Process::zombie);
}

}  // namespace heddle::keeper
