#pragma once

#include "runtime/agent/keeper/processes.hpp"

// Which of a task's processes want its signal to checkpoint.
namespace heddle::keeper {

/// Whether it has a handler of its own for the signal, or waits for signals with sigwait or a
/// signalfd.
bool handles(const Process& process, int signal);

bool has_pending(const Process& process, int signal);

/// Whether it is a shell that does nothing until a child ends.
bool is_waiting_shell(const Process& process);

/// What a shell may be waiting for: its descendants, but for those that take its own output.
std::vector<Process> commands_of(const Process& shell);

}  // namespace heddle::keeper
