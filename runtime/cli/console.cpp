#include "runtime/cli/console.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/model/job_update.hpp"
#include "protocol/model/text.hpp"

namespace heddle::cli {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Only the terminal's own colours, which its theme keeps legible.
int code_of(Style style) {
  switch (style) {
    case Style::heading:
      return 1;
    case Style::active:
      return 36;
    case Style::good:
      return 32;
    case Style::caution:
      return 33;
    case Style::bad:
      return 31;
    default:
      return 0;
  }
}

constexpr std::string_view erase_line = "\r\x1b[K";

bool is_pipe(int descriptor) {
  struct stat facts{};
  return ::fstat(descriptor, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode));
}

/// A terminal that a task's own is shown on adds no carriage return.
std::string_view line_end_of(int descriptor) {
  termios modes{};
  return ::tcgetattr(descriptor, &modes) == 0 && (modes.c_oflag & OPOST) == 0 ? "\r\n" : "\n";
}

std::size_t columns_of(int terminal) {
  winsize size{};
  return ::ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Style style_of(State state) {
  switch (state) {
    case State::pending:
      return Style::plain;
    case State::running:
      return Style::active;
    case State::succeeded:
      return Style::good;
    default:
      return is_failure(state) ? Style::bad : Style::caution;
  }
}

Style style_of(NodeState state) {
  if (state == NodeState::ready) return Style::good;
  return state == NodeState::lost ? Style::bad : Style::caution;
}

Style style_of(DeviceState state) {
  if (state == DeviceState::unhealthy) return Style::bad;
  return state == DeviceState::in_use ? Style::active : Style::plain;
}

Palette Palette::of(int descriptor) {
  return {::isatty(descriptor) == 1 && variable("NO_COLOR").empty() && !terminal_is_dumb()};
}

Palette Palette::of_stdout() { return of(STDOUT_FILENO); }

std::string Palette::paint(Style style, std::string_view text) const {
  if (!colours || style == Style::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", code_of(style), text);
}

bool terminal_is_dumb() { return variable("TERM") == "dumb"; }

Console::Outlet::Outlet(int number)
    : descriptor{number}, terminal{::isatty(number) == 1}, piped{is_pipe(number)} {}

void Console::Outlet::write(std::string_view bytes) {
  while (!bytes.empty() && failure == 0) {
    if (const auto written = ::write(descriptor, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // Whoever shares the descriptor made it non-blocking.
      pollfd room{.fd = descriptor, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      failure = errno;
    }
  }
}

Console::Console() : Console{STDOUT_FILENO, STDERR_FILENO} {}
Console::Console(int out, int err) : out_{out}, err_{err} {}
Console::~Console() { erase_progress(); }

void Console::write(Stream stream, std::string_view bytes) {
  if (bytes.empty()) return;
  auto& outlet = stream == Stream::out ? out_ : err_;
  const auto progress = progress_;
  if (outlet.terminal || outlet.piped) erase_progress();
  outlet.write(bytes);
  if (stream == Stream::err || (out_.terminal && err_.terminal)) mid_line_ = bytes.back() != '\n';
  // A pipe's reader may be about to print this on the same terminal, so then the line stays free.
  if (outlet.terminal) show_progress(progress);
}

void Console::say(std::string_view message) {
  const auto end = line_end_of(err_.descriptor);
  write(Stream::err, fmt::format("{}heddle: {}{}", mid_line_ ? end : "", printable(message), end));
}

void Console::show_progress(std::string_view text) {
  if (text.empty()) erase_progress();
  if (!err_.terminal || mid_line_ || text == progress_ || terminal_is_dumb()) return;
  progress_ = text;
  // A line that wrapped could not be erased.
  err_.write(fmt::format("{}{}", erase_line, text.substr(0, columns_of(err_.descriptor) - 1)));
}

void Console::erase_progress() {
  if (!progress_.empty()) err_.write(erase_line);
  progress_.clear();
}

void Console::require_output() const {
  if (out_.failure == 0) return;
  throw Error{
      fmt::format("cannot write the output: {}", std::generic_category().message(out_.failure))};
}

void print(std::string_view text) {
  Console console;
  console.write(Stream::out, text);
  console.require_output();
}

void say(std::string_view message) { Console{}.say(message); }

void warn(std::string_view warning) { say(fmt::format("warning: {}", warning)); }

Window own_window() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
      return {size.ws_row, size.ws_col};
  }
  return {};
}

bool has_input() {
  struct stat input{};
  struct stat nothing{};
  if (::fstat(STDIN_FILENO, &input) != 0) return false;
  return !S_ISCHR(input.st_mode) || ::stat("/dev/null", &nothing) != 0 ||
         input.st_rdev != nothing.st_rdev;
}

RawMode::RawMode() {
  termios modes{};
  if (::tcgetattr(STDIN_FILENO, &modes) != 0) return;
  before_ = modes;
  ::cfmakeraw(&modes);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

RawMode::~RawMode() {
  if (before_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

}  // namespace heddle::cli
