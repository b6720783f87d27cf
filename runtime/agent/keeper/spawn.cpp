#include "runtime/agent/keeper/spawn.hpp"

#include <array>
#include <climits>
#include <csignal>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "protocol/model/container_command.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/account.hpp"
#include "runtime/agent/keeper/oom.hpp"
#include "runtime/agent/keeper/scribe.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "runtime/agent/keeper/usher.hpp"

namespace heddle::keeper {
namespace {

/// What a new process is given.
struct Berth {
  const Streams& streams;
  const TaskCgroup& cgroup;
  int faults;  ///< A pipe to the parent, which closes on exec.
  bool has_memory_limit = false;
  int scribe = -1;  ///< A pipe to the parent, for the process that writes --output.
};

/// False, with `errno` set, if it cannot join the cgroup.
bool settle_in(const Berth& berth) noexcept {
  if (berth.streams.in) ::dup2(berth.streams.in.get(), STDIN_FILENO);
  ::dup2(berth.streams.out.get(), STDOUT_FILENO);
  ::dup2(berth.streams.err.get(), STDERR_FILENO);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  expose_to_oom_killer(berth.has_memory_limit);
  return berth.cgroup.join();
}

[[noreturn]] void cannot_join(int fault) {
  throw Error{
      fmt::format("the node cannot move the task to its cgroup ({})", system_message(fault))};
}

struct Fault {
  bool settled = false;
  int code = 0;
};

[[noreturn]] void exec_or_report(const Command& command, const Berth& berth) {
  ::setsid();
  Fault fault{.settled = settle_in(berth)};
  if (fault.settled) command.exec();
  fault.code = errno;
  std::ignore = ::write(berth.faults, &fault, sizeof fault);
  ::_exit(exit_code::heddle_error);
}

[[gnu::noinline]] pid_t lend_memory_to(const Command& command, const Berth& berth) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot join a cgroup.
  const pid_t pid = ::vfork();
  if (pid == 0) exec_or_report(command, berth);
  return pid;
}

/// Any other `Error` of a start is the node's fault.
auto blaming_the_job(auto step) try { return step(); } catch (const BadCommand&) {
  throw;
} catch (const StartFailure& fault) {
  throw BadCommand{exit_code::heddle_error, fault.message, fault.advice};
} catch (const Error& fault) {
  throw BadCommand{exit_code::heddle_error, fault.what()};
}

/// The quick way: all is prepared here, and the caller waits until the command runs.
Leader start_at_once(const Launch& launch, const Streams& streams, const TaskCgroup& cgroup) {
  const auto command = blaming_the_job([&] { return Command{launch}; });
  auto faults = make_pipe();
  const pid_t pid =
      lend_memory_to(command, {streams, cgroup, faults.in.get(), launch.memory_limit_mb > 0});
  if (pid < 0) out_of_processes();
  faults.in = {};

  Fault fault;
  if (::read(faults.out.get(), &fault, sizeof fault) <= 0) return {pid};
  ::waitpid(pid, nullptr, 0);
  if (!fault.settled) cannot_join(fault.code);
  throw command.explain(fault.code);
}

void become_user(const std::string& user, const Berth& berth) {
  const auto account = find_account(user);
  close_all_but({berth.faults, berth.scribe});  // A path can name a descriptor, through /proc.
  if (!account) return;
  // Opening /dev/stdout takes a right to the file. Where files have no owners, nothing else fails.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    std::ignore = ::fchown(stream, account->user, account->group);
  }
  if (berth.streams.in) std::ignore = ::fchown(STDIN_FILENO, account->user, account->group);
  if (become(*account)) return;
  const auto cause = system_message();
  throw StartFailure{fmt::format("the node cannot run a task as {} ({})", quote(user), cause),
                     "let its agent change user"};
}

[[noreturn]] void complain(const Berth& berth, const StartFailure& fault, int code) {
  const auto words =
      fault.message.substr(0, PIPE_BUF - 1 - fault.advice.size()) + '\0' + fault.advice;
  std::ignore = ::write(berth.faults, words.data(), words.size());
  ::_exit(code);
}

[[noreturn]] void prepare_and_exec(Launch launch, const Berth& berth) {
  ::setsid();
  std::ignore = ::write(berth.faults, "", 1);
  try {
    if (!settle_in(berth)) cannot_join(errno);
    if (launch.input == Input::terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    become_user(launch.user, berth);
    if (launch.container) launch.env[complaints_variable] = std::to_string(::dup(berth.faults));
    // First, so that the folders of output files do not stand in for a missing --cwd.
    const Command command{launch};
    command.adopt_umask();
    if (!launch.output_files.empty()) start_scribe(launch.output_files, berth.scribe);
    if (launch.container_spec) leave_usher_behind();
    command.exec();
    throw command.explain(errno);
  } catch (const BadCommand& fault) {
    note_in_output(launch, fault);
    complain(berth, fault, fault.exit_code());
  } catch (const StartFailure& fault) {
    complain(berth, fault, exit_code::heddle_error);
  } catch (const std::exception& fault) {
    complain(berth, StartFailure{fault.what()}, exit_code::heddle_error);
  }
}

/// The new process prepares itself, so it can be stopped like any task while a name service or a
/// file system keeps it waiting, and its user cannot hold up the caller by suspending it.
Leader start_apart(const Launch& launch, const Streams& streams, const TaskCgroup& cgroup) {
  auto faults = make_pipe();
  auto scribe = launch.output_files.empty() ? Pipe{} : make_pipe();
  const pid_t pid = ::fork();
  if (pid < 0) out_of_processes();
  if (pid == 0)
    prepare_and_exec(
        launch, {streams, cgroup, faults.in.get(), launch.memory_limit_mb > 0, scribe.in.get()});
  faults.in = {};

  char has_own_group = 0;  // Until it has, no signal is sent to it.
  std::ignore = ::read(faults.out.get(), &has_own_group, 1);
  ::fcntl(faults.out.get(), F_SETFL, O_NONBLOCK);
  return {pid, std::move(faults.out), std::move(scribe.out)};
}

Launch enclosed(Launch launch) {
  const auto words = launch.command.size();
  if (launch.container_spec)
    launch.command = blaming_the_job([&] { return enclosed_command(launch); });
  if (launch.script) launch.script->argument += launch.command.size() - words;
  return launch;
}

}  // namespace

bool Leader::explain(Outcome& exit) const {
  std::array<char, PIPE_BUF> buffer;
  const auto size = complaints ? ::read(complaints.get(), buffer.data(), buffer.size()) : 0;
  if (size <= 0) return false;
  const std::string_view words(buffer.data(), size);
  // A NUL comes before the advice. A YARN container, whose command has started, writes none.
  const auto end = words.find('\0');
  exit.message = words.substr(0, end);
  if (end == std::string_view::npos) return false;
  exit.advice = words.substr(end + 1);
  return true;
}

Leader spawn(const Launch& launch, const Streams& streams, const TaskCgroup& cgroup) {
  if (launch.container_spec) return start_apart(enclosed(launch), streams, cgroup);
  // A fenced task that waited unwatched for its folder could start after its lease has run out.
  const bool is_plain = acts_as_itself_for(launch.user) && launch.lease.count() <= 0 &&
                        launch.input != Input::terminal && launch.output_files.empty() &&
                        !launch.container;
  return is_plain ? start_at_once(launch, streams, cgroup) : start_apart(launch, streams, cgroup);
}

Leader spawn_guest(const Launch& launch, const Streams& streams, const TaskCgroup& cgroup) {
  return start_apart(enclosed(launch), streams, cgroup);
}

}  // namespace heddle::keeper
