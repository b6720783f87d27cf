#include "runtime/agent/keeper/system.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "heddle/error.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

}  // namespace

std::string read_kernel_file(const fs::path& file) {
  const Descriptor source{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> buffer;
  while (source) {
    const auto size = ::read(source.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), size);
  }
  return text;
}

std::int64_t counter_in(const fs::path& file, std::string_view name) {
  const auto text = '\n' + read_kernel_file(file);
  const auto label = fmt::format("\n{} ", name);
  const auto at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoll(&text[at + label.size()], nullptr, 10);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code fault;
  for (fs::directory_iterator at{folder, fault}, end; !fault && at != end; at.increment(fault)) {
    entries.push_back(at->path());
  }
  return entries;
}

bool eventually(std::chrono::milliseconds patience, const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = 1ms; !holds(); pause = std::min(2 * pause, 50ms)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error{fmt::format("the node cannot open another socket ({})", system_message())};
  }
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) out_of_processes();
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

void close_all_but(std::initializer_list<int> kept) noexcept {
  int highest = STDERR_FILENO;
  for (const int descriptor : kept) highest = std::max(highest, descriptor);
  for (int descriptor = STDERR_FILENO + 1; descriptor < highest; ++descriptor) {
    if (std::ranges::count(kept, descriptor) == 0) ::close(descriptor);
  }
  ::closefrom(highest + 1);
}

void out_of_processes() {
  throw Error{fmt::format("the node cannot start another process ({})", system_message())};
}

pid_t fork_worker(const char* name, std::initializer_list<int> kept,
                  const std::function<void()>& work) {
  const pid_t pid = ::fork();
  if (pid < 0) out_of_processes();
  if (pid > 0) return pid;

  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setpgid(0, 0);
  ::prctl(PR_SET_NAME, name);
  close_all_but(kept);
  // The rest of the stack is the parent's, and must not be unwound here.
  try {
    work();
    ::_exit(0);
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "%s: %s\n", name, fault.what());
    ::_exit(1);
  }
}

}  // namespace heddle::keeper
