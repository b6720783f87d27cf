#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include <sys/resource.h>
#include <sys/types.h>

#include "heddle/job.hpp"

// Finding processes in /proc, and signalling them.
namespace heddle::keeper {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::uint64_t started = 0;  ///< In clock ticks. Tells it from a later process with its pid.
  bool zombie = false;
  std::uint64_t cpu_ticks = 0;  ///< With those of the children that it has waited for.
  std::uint64_t ignored = 0;    ///< A bit for each of the standard signals, from 1.
  bool stopped = false;
  bool is_terminal_job = false;  ///< It has a terminal, and a group other than its session's.

  bool ignores(int signal) const { return ((ignored >> (signal - 1)) & 1U) != 0; }
};

std::optional<Process> find_process(pid_t pid);
/// The same process as it is now, unless it has ended.
std::optional<Process> find_again(const Process& process);

/// The processes that still exist, of a list of pids as the kernel prints one.
std::vector<Process> find_processes(std::string_view pids);

std::vector<Process> children_of(pid_t parent);
std::optional<Process> eldest(std::span<const Process> processes);
std::vector<Process> with_descendants(std::vector<Process> processes);
/// Each comes after its parent.
std::vector<Process> own_descendants();

/// The processes that started with `entry`, which is "NAME=VALUE", in their environment.
std::vector<Process> processes_with_variable(std::string_view entry);

/// `target` is a process, or if negative a group, as for kill(2).
void signal_and_continue(pid_t target, int signal);

/// Signals the groups of these processes, each once, since no fork can race with that. Passes over
/// a pid that has come to name another process, and the groups in `signalled`, to which it adds.
void signal_groups(std::span<const Process> processes, int signal, std::set<pid_t>& signalled);
void kill_groups(std::span<const Process> processes);

/// Measures what one attempt's processes use. The kernel knows each one's own peak exactly; what
/// they hold together is seen only at the moments that they are looked at.
class UsageSampler {
 public:
  void add_ended(const rusage& usage);
  void look_at(std::span<const Process> living);

  Consumption reading() const;

 private:
  std::chrono::microseconds ended_cpu_{0};
  std::chrono::microseconds seen_cpu_{0};  ///< At the last look, with that of the ended.
  std::int64_t peak_kib_ = 0;
};

}  // namespace heddle::keeper
