#include "runtime/agent/keeper/processes.hpp"

#include <algorithm>
#include <cctype>
#include <csignal>
#include <iterator>
#include <sstream>

#include <fmt/format.h>
#include <unistd.h>

#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

std::vector<Process> all_processes() {
  std::string pids;
  for (const auto& entry : entries_of("/proc")) {
    const auto name = entry.filename().string();
    if (std::isdigit(name.front()) != 0) pids += name + ' ';
  }
  return find_processes(pids);
}

/// Without these lists, every look at a process tree costs a look at all the node's processes.
bool kernel_lists_children() {
  static const bool lists = ::access("/proc/thread-self/children", R_OK) == 0;
  return lists;
}

using std::chrono::microseconds;
using std::chrono::seconds;

constexpr std::int64_t kib = 1024;

microseconds span_of(const timeval& time) {
  return seconds{time.tv_sec} + microseconds{time.tv_usec};
}

}  // namespace

std::optional<Process> find_process(pid_t pid) {
  const auto stat = read_kernel_file(fmt::format("/proc/{}/stat", pid));
  const auto name_end = stat.rfind(')');  // A name may itself hold spaces and brackets.
  if (name_end == std::string::npos) return std::nullopt;
  std::istringstream rest{stat.substr(name_end + 1)};
  const std::vector<std::string> fields{std::istream_iterator<std::string>{rest}, {}};
  const auto field = [&](std::size_t number) { return fields.at(number - 3); };  // As in proc(5).
  return Process{.pid = pid,
                 .parent = std::stoi(field(4)),
                 .group = std::stoi(field(5)),
                 .started = std::stoull(field(22)),
                 .zombie = field(3) == "Z" && std::stoi(field(20)) <= 1,  // No thread runs on.
                 .cpu_ticks = std::stoull(field(14)) + std::stoull(field(15)) +
                              std::stoull(field(16)) + std::stoull(field(17)),
                 .ignored = std::stoull(field(33)),
                 .stopped = field(3) == "T",
                 .is_terminal_job = field(7) != "0" && field(5) != field(6)};
}

std::optional<Process> find_again(const Process& process) {
  const auto now = find_process(process.pid);
  return now && now->started == process.started && !now->zombie ? now : std::nullopt;
}

std::vector<Process> find_processes(std::string_view pids) {
  std::vector<Process> found;
  std::istringstream list{std::string{pids}};
  for (pid_t pid = 0; list >> pid;) {
    if (const auto process = find_process(pid)) found.push_back(*process);
  }
  return found;
}

std::vector<Process> children_of(pid_t parent) {
  std::string pids;
  for (const auto& thread : entries_of(fmt::format("/proc/{}/task", parent))) {
    pids += read_kernel_file(thread / "children");
  }
  auto children = kernel_lists_children() ? find_processes(pids) : all_processes();
  std::erase_if(children, [&](const Process& child) { return child.parent != parent; });
  return children;
}

std::optional<Process> eldest(std::span<const Process> processes) {
  if (processes.empty()) return std::nullopt;
  return std::ranges::min(processes, {}, [](const Process& process) {
    return std::pair{process.started, process.pid};  // A tick is long enough for several forks.
  });
}

std::vector<Process> with_descendants(std::vector<Process> processes) {
  std::set<pid_t> seen;
  for (const auto& process : processes) seen.insert(process.pid);
  for (std::size_t next = 0; next < processes.size(); ++next) {
    for (const auto& child : children_of(processes[next].pid)) {
      if (seen.insert(child.pid).second) processes.push_back(child);
    }
  }
  return processes;
}

std::vector<Process> own_descendants() { return with_descendants(children_of(::getpid())); }

std::vector<Process> processes_with_variable(std::string_view entry) {
  const auto wanted = '\0' + std::string{entry} + '\0';
  auto processes = all_processes();
  std::erase_if(processes, [&](const Process& process) {
    const auto environment = '\0' + read_kernel_file(fmt::format("/proc/{}/environ", process.pid));
    return environment.find(wanted) == std::string::npos;
  });
  return processes;
}

// A stopped process sees no signal until it is continued, and that discards a pending stop.
void signal_and_continue(pid_t target, int signal) {
  const bool stops = signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
  if (stops) ::kill(target, SIGCONT);
  ::kill(target, signal);
  if (!stops && signal != SIGKILL && signal != SIGCONT) ::kill(target, SIGCONT);
}

void signal_groups(std::span<const Process> processes, int signal, std::set<pid_t>& signalled) {
  for (const auto& process : processes) {
    const auto now = find_process(process.pid);
    if (!now || now->started != process.started) continue;
    // To kill(2), groups 0 and 1 mean the caller's own and everyone.
    if (now->group <= 1 || now->group == ::getpgrp()) continue;
    if (!signalled.insert(now->group).second) continue;
    signal_and_continue(-now->group, signal);
  }
}

void kill_groups(std::span<const Process> processes) {
  std::set<pid_t> signalled;
  signal_groups(processes, SIGKILL, signalled);
}

void UsageSampler::add_ended(const rusage& usage) {
  ended_cpu_ += span_of(usage.ru_utime) + span_of(usage.ru_stime);
  peak_kib_ = std::max(peak_kib_, usage.ru_maxrss);
}

void UsageSampler::look_at(std::span<const Process> living) {
  std::int64_t ticks = 0;
  std::int64_t own_pages = 0;
  std::int64_t most_shared_pages = 0;  // Libraries and shared memory are mostly the same for all.
  for (const auto& process : living) {
    ticks += static_cast<std::int64_t>(process.cpu_ticks);
    std::int64_t mapped = 0;
    std::int64_t resident = 0;
    std::int64_t shared = 0;
    std::istringstream{read_kernel_file(fmt::format("/proc/{}/statm", process.pid))} >> mapped >>
        resident >> shared;
    own_pages += resident - shared;
    most_shared_pages = std::max(most_shared_pages, shared);
  }
  seen_cpu_ =
      std::max(seen_cpu_, ended_cpu_ + microseconds{seconds{ticks}} / ::sysconf(_SC_CLK_TCK));
  peak_kib_ = std::max(peak_kib_, (own_pages + most_shared_pages) * ::getpagesize() / kib);
}

Consumption UsageSampler::reading() const {
  return {std::chrono::round<std::chrono::milliseconds>(std::max(ended_cpu_, seen_cpu_)),
          (peak_kib_ + kib - 1) / kib};
}

}  // namespace heddle::keeper
