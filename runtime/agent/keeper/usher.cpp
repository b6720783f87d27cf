#include "runtime/agent/keeper/usher.hpp"

#include <algorithm>
#include <csignal>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/agent/keeper/processes.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

/// Reaps any orphans on the way.
int status_at_end_of(pid_t child) {
  int status = 0;
  for (pid_t ended = 0; ended >= 0 && ended != child;) ended = ::waitpid(-1, &status, __WALL);
  return status;
}

/// The usher blocks every signal, so one that went to the whole group is still pending.
bool fell_to_group_signal(int status) {
  sigset_t pending;
  ::sigpending(&pending);
  return WIFSIGNALED(status) && ::sigismember(&pending, WTERMSIG(status)) == 1;
}

/// A shell's background jobs ignore the keyboard's signals. They may be all that is left, if the
/// command has died with its runtime.
std::optional<Process> command_that_heeds(int signal) {
  const bool is_key = signal == SIGINT || signal == SIGQUIT;
  auto orphans = children_of(::getpid());
  std::erase_if(orphans, [&](const Process& orphan) {
    return orphan.group != ::getpgrp() || (is_key && orphan.ignores(signal));
  });
  return eldest(orphans);
}

[[noreturn]] void end_with(int status) {
  if (WIFSIGNALED(status)) {
    ::prctl(PR_SET_DUMPABLE, 0);  // The core that matters has been dumped.
    sigset_t cause;
    ::sigemptyset(&cause);
    ::sigaddset(&cause, WTERMSIG(status));
    std::signal(WTERMSIG(status), SIG_DFL);
    ::sigprocmask(SIG_UNBLOCK, &cause, nullptr);
    std::raise(WTERMSIG(status));
  }
  ::_exit(WEXITSTATUS(status));
}

}  // namespace

void leave_usher_behind() {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t runtime = ::fork();
  if (runtime < 0) out_of_processes();
  if (runtime == 0) {
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    return;
  }

  ::prctl(PR_SET_NAME, "heddle-usher");
  close_all_but({});
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::close(stream);
  const int status = status_at_end_of(runtime);
  const auto command =
      fell_to_group_signal(status) ? command_that_heeds(WTERMSIG(status)) : std::nullopt;
  end_with(command ? status_at_end_of(command->pid) : status);
}

}  // namespace heddle::keeper
