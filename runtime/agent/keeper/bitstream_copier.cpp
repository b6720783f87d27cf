#include "runtime/agent/keeper/bitstream_copier.hpp"

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <mutex>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/account.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "runtime/base/net/secret.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using keeper::Account;

struct CopyResult {
  enum class Kind : std::uint8_t { copied, unreadable, not_a_file, too_large, unwritable, late };

  Kind kind = Kind::copied;
  int code = 0;  ///< An `errno`.
};
using enum CopyResult::Kind;

/// No more than its size says, which for the kernel's files about this process is nothing.
CopyResult copy_bytes(int source, int copy, std::size_t size) noexcept {
  std::array<char, 64 * limits::kib> buffer;
  while (size > 0) {
    const auto got = ::read(source, buffer.data(), std::min(size, buffer.size()));
    if (got < 0) return {unreadable, errno};
    if (got == 0) break;
    size -= got;
    if (!write_all(copy, std::string_view(buffer.data(), got))) return {unwritable, errno};
  }
  return {};
}

CopyResult copy_as(const std::optional<Account>& account, const char* file, int copy) noexcept {
  if (account && (::chdir("/") != 0 || !become(*account))) return {unreadable, errno};
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Looked at first, because merely opening a device may set something off.
  struct stat status{};
  if (::stat(file, &status) != 0) return {unreadable, errno};
  if (!S_ISREG(status.st_mode)) return {not_a_file};
  const Descriptor source{::open(file, O_RDONLY | O_NONBLOCK | O_NOCTTY)};
  if (!source || ::fstat(source.get(), &status) != 0) return {unreadable, errno};
  if (!S_ISREG(status.st_mode)) return {not_a_file};
  if (std::cmp_greater(status.st_size, limits::bitstream_bytes)) return {too_large};
  return copy_bytes(source.get(), copy, status.st_size);
}

/// In a process of its own. A thread, whatever its user, reaches the agent's files through
/// /proc/self, and cannot be ended when a file system hangs.
CopyResult copy_apart(const std::optional<Account>& account, const std::string& file,
                      const Descriptor& copy, std::chrono::milliseconds patience) {
  auto answer = keeper::make_pipe();
  const pid_t pid = keeper::fork_with_signals_blocked();
  if (pid == 0) {
    keeper::close_all_but({copy.get(), answer.in.get()});
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
    const auto result = copy_as(account, file.c_str(), copy.get());
    std::ignore = ::write(answer.in.get(), &result, sizeof result);
    ::_exit(0);
  }
  answer.in = {};

  CopyResult result{unreadable, EINTR};  // If it is killed.
  pollfd event{answer.out.get(), POLLIN};
  const auto timeout = static_cast<int>(std::min<std::int64_t>(patience.count(), INT_MAX));
  if (TEMP_FAILURE_RETRY(::poll(&event, 1, timeout)) > 0) {
    std::ignore = ::read(answer.out.get(), &result, sizeof result);
  } else {
    result = {late};
    ::kill(pid, SIGKILL);
  }
  // One that hangs in the kernel is better left behind than waited for with a board at stake.
  keeper::eventually(2s, [&] { return ::waitpid(pid, nullptr, WNOHANG) != 0; });
  return result;
}

/// Through a mapping, since the file may be gigabytes.
std::string digest_of(const Descriptor& file) {
  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  if (size == 0) return sha256_hex({});
  void* const bytes = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (bytes == MAP_FAILED) {
    throw Error{fmt::format("the node has no memory for the bitstream ({})", system_message())};
  }
  auto digest = sha256_hex({static_cast<const char*>(bytes), size});
  ::munmap(bytes, size);
  return digest;
}

/// Vendors' tools go by a file's name.
fs::path name_for_copy(const fs::path& file) {
  const auto name = file.filename();
  return name.empty() || name == "." || name == ".." ? "bitstream" : name;
}

class Copier {
 public:
  Copier(const fs::path& state, std::chrono::milliseconds patience)
      : root_{fs::absolute(state) / "bitstreams"}, patience_{patience} {}

  Bitstream fetch(const std::string& file, const std::string& user) {
    const auto account = keeper::find_account(user);
    // Not sooner: only now is it certain that no other agent has the state folder.
    std::call_once(swept_, discard, root_);

    const auto folder = root_ / std::to_string(++copies_);
    Bitstream bitstream{.file = folder / name_for_copy(file),
                        .keeps_file = {nullptr, [folder](void*) { discard(folder); }}};
    ::mkdir(root_.c_str(), 0700);
    if (::mkdir(folder.c_str(), 0700) != 0) refuse(file, {unwritable, errno});
    const Descriptor copy{::open(bitstream.file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (!copy) refuse(file, {unwritable, errno});

    const auto result = copy_apart(account, file, copy, patience_);
    if (result.kind != copied) refuse(file, result);
    bitstream.digest = digest_of(copy);
    return bitstream;
  }

 private:
  static void discard(const fs::path& folder) {
    std::error_code for_the_next_agent;
    fs::remove_all(folder, for_the_next_agent);
  }

  [[noreturn]] void refuse(const std::string& file, CopyResult result) const {
    throw Error{fmt::format("the bitstream {} {}", printable(file), explain(result))};
  }

  std::string explain(CopyResult result) const {
    switch (result.kind) {
      case not_a_file:
        return "is not a regular file; name one that is";
      case too_large:
        return fmt::format("is larger than the limit of {} MiB",
                           limits::bitstream_bytes / limits::mib);
      case unwritable:
        return fmt::format("cannot be copied to {} ({}); check the node's disk",
                           printable(root_.string()), system_message(result.code));
      case late:
        return fmt::format("was not read within {}; check its file system",
                           format_duration(patience_));
      default:
        return fmt::format("cannot be read ({}); put it on the node where the job's user can",
                           system_message(result.code));
    }
  }

  fs::path root_;
  std::chrono::milliseconds patience_;
  std::once_flag swept_;
  std::atomic<std::uint64_t> copies_ = 0;
};

}  // namespace

FetchBitstream make_bitstream_copier(const fs::path& state, std::chrono::milliseconds patience) {
  return std::bind_front(&Copier::fetch, std::make_shared<Copier>(state, patience));
}

}  // namespace heddle
