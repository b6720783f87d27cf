#include "runtime/agent/keeper/checkpoint_signal.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>

#include "runtime/agent/keeper/signal_handlers.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

using namespace std::chrono_literals;

constexpr auto relay_period = 20ms;
constexpr auto search_period = 200ms;   // For a program that has yet to install its handler.
constexpr auto longest_pause = 1500ms;  // A script's trap may wait for a `sleep 1`.
constexpr auto time_to_stop = 100ms;

void send_to(const Process& process, int signal) {
  if (find_again(process)) ::kill(process.pid, signal);
}

/// An interactive shell would take the terminal from a job that stops.
bool pause_if_harmless(const Process& process) {
  if (!process.is_terminal_job) send_to(process, SIGSTOP);
  return !process.is_terminal_job;
}

bool is_running(const Process& process) {
  const auto now = find_again(process);
  return now && !now->stopped;
}

}  // namespace

CheckpointSignal::CheckpointSignal(int signal, Clock::time_point grace_end)
    : signal_{signal},
      grace_end_{grace_end},
      time_to_pass_on_{std::min<Clock::duration>((grace_end - Clock::now()) / 10, longest_pause)} {}

void CheckpointSignal::look() {
  if (Clock::now() < next_look_) return;
  if (told_.empty()) begin(own_descendants());
  for (auto& [pid, handler] : handlers_) {
    const auto now = handler.told ? std::nullopt : find_again(handler.process);
    if (!handler.told && (!now || is_due(handler, *now))) release(handler);
  }

  const auto handlers = std::views::values(handlers_);
  const bool is_over = Clock::now() >= grace_end_;
  const auto lives = [](const Handler& handler) { return find_again(handler.process).has_value(); };
  if (!others_.empty() && (is_over || std::ranges::none_of(handlers, lives))) {
    // The eldest first, or a script could go on to its next line.
    for (const auto& process : std::exchange(others_, {})) tell(process);
  }

  const auto waits = [](const Handler& handler) { return !handler.told; };
  if (!others_.empty() || std::ranges::any_of(handlers, waits)) {
    next_look_ = after(relay_period);
  } else {
    next_look_ = told_.empty() && !is_over ? after(search_period) : never;
  }
}

void CheckpointSignal::begin(const std::vector<Process>& members) {
  std::map<pid_t, pid_t> nearest_handler;  // Each member comes after its parent.
  for (const auto& member : members) {
    const pid_t above = nearest_handler[member.parent];
    const bool is_handler = handles(member, signal_);
    nearest_handler[member.pid] = is_handler ? member.pid : above;
    if (is_handler) {
      handlers_[member.pid] = {member, above != 0 && pause_if_harmless(member) ? above : 0};
    } else if (signal_ == SIGTERM) {
      others_.push_back(member);
    }
  }
  eventually(time_to_stop, [this] {
    return std::ranges::none_of(std::views::values(handlers_), [](const Handler& handler) {
      return handler.above != 0 && is_running(handler.process);
    });
  });
  // One that has not stopped by now cannot be told from one that its parent has continued.
  for (auto& [pid, handler] : handlers_) {
    if (handler.above != 0 && is_running(handler.process)) handler.above = 0;
  }
  if (signal_ == SIGTERM) pause_others(members);
}

// A script that waits for a handler is not to run its next line on unfinished work.
void CheckpointSignal::pause_others(const std::vector<Process>& members) {
  std::set<pid_t> ancestors;
  for (const auto& member : std::views::reverse(members)) {
    const bool is_handler = handlers_.contains(member.pid);
    const bool is_ancestor = ancestors.contains(member.pid);
    if (is_handler || is_ancestor) ancestors.insert(member.parent);
    if (is_ancestor && !is_handler && is_waiting_shell(member)) pause_if_harmless(member);
    // A shell runs its trap only when the command that it waits for has ended.
    if (is_handler && !is_ancestor && is_waiting_shell(member))
      handlers_.at(member.pid).commands = commands_of(member);
  }
}

bool CheckpointSignal::is_due(const Handler& handler, const Process& now) const {
  if (handler.above == 0 || !now.stopped || has_pending(now, signal_)) return true;
  const auto& above = handlers_.at(handler.above);
  return above.told &&
         (Clock::now() >= *above.told + time_to_pass_on_ || !find_again(above.process));
}

void CheckpointSignal::release(Handler& handler) {
  const auto& process = handler.process;
  handler.told = Clock::now();
  // Whoever has continued it has passed the signal on, as timeout(1) does.
  const bool has_it = handler.above != 0 && (is_running(process) || has_pending(process, signal_));
  // A shell's child has the shell's handlers only until it runs its command.
  if (has_it || (signal_ != SIGTERM && !handles(process, signal_))) {
    told_.emplace(process.pid, process.started);
    send_to(process, SIGCONT);
  }
  tell(process);
  for (const auto& command : handler.commands) tell(command);
}

void CheckpointSignal::tell(const Process& process) {
  if (told_.emplace(process.pid, process.started).second && find_again(process))
    signal_and_continue(process.pid, signal_);
}

bool CheckpointSignal::conclude(std::span<const Process> members) {
  for (auto& [pid, handler] : handlers_) {
    if (!handler.told) release(handler);
  }
  others_.clear();
  next_look_ = never;
  if (signal_ != SIGTERM) return false;
  for (const auto& member : members) tell(member);
  return true;
}

}  // namespace heddle::keeper
