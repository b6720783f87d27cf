#include "runtime/cli/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle::cli {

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
