#include "runtime/exec/signal_handlers.hpp"

#include <algorithm>
#include <bitset>
#include <csignal>
#include <cstring>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "protocol/limits.hpp"
#include "protocol/task_context.hpp"
#include "runtime/exec/system.hpp"
#include "runtime/net/regular_file.hpp"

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

/// Whether the script names the signal outside its comments, or gives its number to `trap`.
bool mentions_signal(std::string_view script, int signal) {
  const char* const abbreviation = ::sigabbrev_np(signal);
  const auto name = to_lower(abbreviation == nullptr ? "rtmin" : abbreviation);
  while (!script.empty()) {
    const auto line = to_lower(trim(take_line(script)));
    if (line.starts_with('#')) continue;
    std::vector<std::string> words;
    boost::split(words, line, !boost::is_alnum() && !boost::is_any_of("$_="));
    const auto has = [&](const std::string& word) { return std::ranges::count(words, word) > 0; };
    if (has(name) || has("sig" + name) || (has("trap") && has(std::to_string(signal)))) return true;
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
  return !mentions_signal(arguments, signal) &&
         !(file && mentions_signal(read_up_to(file, limits::script_bytes).value_or(""), signal));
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

}  // namespace heddle::keeper
