#include "runtime/agent/keeper/signal_handlers.hpp"

#include <algorithm>
#include <bitset>
#include <csignal>
#include <cstring>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/task_context.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "runtime/base/posix/regular_file.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;

fs::path proc_of(const Process& process) { return fmt::format("/proc/{}", process.pid); }

/// One of the sets in /proc/PID/status. The first bit is for signal 1.
std::bitset<64> signals_of(const Process& process, std::string_view set) {
  const auto status = read_kernel_file(proc_of(process) / "status");
  const auto label = fmt::format("\n{}:", set);
  const auto at = status.find(label);
  return at == std::string::npos ? 0 : std::strtoull(&status[at + label.size()], nullptr, 16);
}

bool sleeps_in(const fs::path& thread, std::string_view kernel_function) {
  return read_kernel_file(thread / "wchan").find(kernel_function) != std::string::npos;
}

bool is_shell(const Process& process) {
  std::error_code gone;
  const auto program = fs::read_symlink(proc_of(process) / "exe", gone).filename().string();
  return names_a_shell(program) || program == "busybox";
}

/// The line without its comment, and without what it has in quotes, unless that is a single word.
/// A quote that is open may be the end of a trap's command, so it reads as `trap`.
std::string outline_of(std::string_view line) {
  std::string outline;
  for (auto at = line.find_first_of("'\"#"); at != std::string_view::npos;
       at = line.find_first_of("'\"#")) {
    outline += line.substr(0, at);
    if (line[at] == '#' && (outline.empty() || outline.ends_with(' '))) return outline;
    const auto end = line[at] == '#' ? at : line.find(line[at], at + 1);
    if (end == std::string_view::npos) {
      outline += " trap ";
    } else if (const auto quoted = line.substr(at, end - at);
               quoted.find(' ') == std::string_view::npos) {
      outline += quoted;
    }
    line.remove_prefix((end == std::string_view::npos ? at : end) + 1);
  }
  return outline += line;
}

/// Whether the script gives `trap` the signal's name or number, or a variable.
bool traps(std::string_view script, int signal) {
  const char* const abbreviation = ::sigabbrev_np(signal);
  const auto name = to_lower(abbreviation == nullptr ? "rtmin" : abbreviation);
  const auto names_it = [&](const std::string& word) {
    return word == name || word == "sig" + name || word == std::to_string(signal);
  };
  while (!script.empty()) {
    for (const auto& command : split_list(outline_of(to_lower(take_line(script))), ';')) {
      std::vector<std::string> words;
      boost::split(words, command, !boost::is_alnum() && !boost::is_any_of("$_{"));
      std::erase(words, "");
      const auto trap = std::ranges::find(words, "trap");
      if (trap == words.end()) continue;
      if (std::any_of(trap, words.end(), names_it) || words.back().starts_with('$')) return true;
    }
  }
  return false;
}

/// With a trap for EXIT, bash catches every fatal signal, only to run that trap and die. Its
/// script, which it keeps open as descriptor 255, is then the only sign of any other trap.
bool only_cleans_up(const Process& process, int signal) {
  if (!signals_of(process, "SigCgt").test(SIGVTALRM - 1) || !is_shell(process)) return false;
  auto arguments = read_kernel_file(proc_of(process) / "cmdline");
  std::ranges::replace(arguments, '\0', '\n');
  const auto file = open_regular_file(proc_of(process) / "fd/255");
  return !traps(arguments, signal) &&
         !(file && traps(read_up_to(file, limits::script_bytes).value_or(""), signal));
}

/// A worker of PyTorch's DataLoader dies of TERM, and takes its trainer with it. It has the
/// trainer's other handlers from its fork, and would save the model as it was then.
bool is_data_loader(const Process& process) {
  return trim(read_kernel_file(proc_of(process) / "comm")) == "pt_data_worker";
}

}  // namespace

bool handles(const Process& process, int signal) {
  if (is_data_loader(process)) return false;
  if (signals_of(process, "SigCgt").test(signal - 1)) return !only_cleans_up(process, signal);
  // Whoever blocks nearly all signals is in the midst of a fork, or wants none.
  const auto blocked = signals_of(process, "SigBlk");
  if (blocked.test(signal - 1) && blocked.count() < blocked.size() / 2) return true;
  return std::ranges::any_of(entries_of(proc_of(process) / "task"),
                             [](const auto& thread) { return sleeps_in(thread, "sigtimedwait"); });
}

bool has_pending(const Process& process, int signal) {
  return signals_of(process, "ShdPnd").test(signal - 1);
}

// dash's `wait` sleeps in sigsuspend.
bool is_waiting_shell(const Process& process) {
  return is_shell(process) &&
         (sleeps_in(proc_of(process), "do_wait") || sleeps_in(proc_of(process), "sigsuspend"));
}

std::vector<Process> commands_of(const Process& shell) {
  const auto stream_of = [](const Process& process, const char* descriptor) {
    std::error_code gone;
    return fs::read_symlink(proc_of(process) / "fd" / descriptor, gone).string();
  };
  auto commands = with_descendants(children_of(shell.pid));
  std::erase_if(commands, [&](const Process& command) {
    const auto input = stream_of(command, "0");
    return input.starts_with("pipe:") &&
           (input == stream_of(shell, "1") || input == stream_of(shell, "2"));
  });
  return commands;
}

}  // namespace heddle::keeper
