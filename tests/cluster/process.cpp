#include "tests/cluster/process.hpp"

#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t at = 0; at < words.size(); ++at) pointers[at] = words[at].data();
  return pointers;
}

bool redirect(int descriptor, const char* file, int flags) {
  return ::dup2(::open(file, flags | O_CLOEXEC, 0600), descriptor) == descriptor;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = 1ms; !condition(); pause = std::min(pause * 2, 50ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::string contents_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "exit code " << result.code << "\nstdout: " << result.out
                << "\nstderr: " << result.err;
}

Process::Process(std::vector<std::string> command, const Surroundings& surroundings,
                 const fs::path& record)
    : out_{record.string() + ".out"}, err_{record.string() + ".err"} {
  const auto& [folder, environment, prepare] = surroundings;
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.emplace_back(name + '=') += value;

  pid_ = ::fork();
  if (pid_ < 0) throw std::system_error{errno, std::generic_category()};
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // A test that crashes leaves no daemon.
  if (redirect(STDIN_FILENO, "/dev/null", O_RDONLY) &&
      redirect(STDOUT_FILENO, out_.c_str(), O_WRONLY | O_CREAT) &&
      redirect(STDERR_FILENO, err_.c_str(), O_WRONLY | O_CREAT) && ::chdir(folder.c_str()) == 0 &&
      (!prepare || prepare())) {
    ::execve(command.front().c_str(), pointers_to(command).data(), pointers_to(variables).data());
  }
  ::_exit(EXIT_FAILURE);
}

Process::~Process() {
  signal(SIGKILL);
  if (!status_) ::waitpid(pid_, nullptr, 0);
}

bool Process::says(std::string_view text) const {
  return eventually([&] { return err().find(text) != std::string::npos; });
}

bool Process::prints(std::string_view text) const {
  return eventually([&] { return out().find(text) != std::string::npos; });
}

bool Process::is_running() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  return !status_;
}

void Process::signal(int number) {
  if (is_running()) ::kill(pid_, number);
}

Result Process::finish() {
  if (!eventually([this] { return !is_running(); })) {
    throw std::runtime_error{"heddle has not exited; so far it has said:\n" + err()};
  }
  return {WIFEXITED(*status_) ? WEXITSTATUS(*status_) : -WTERMSIG(*status_), out(), err()};
}

Result Process::stop(int signal_number) {
  signal(signal_number);
  return finish();
}

}  // namespace heddle::testing
