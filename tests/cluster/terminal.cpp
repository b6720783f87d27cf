#include "tests/cluster/terminal.hpp"

#include <array>

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <utmp.h>

namespace heddle::testing {

Terminal::Terminal() {
  int keyboard = -1;
  int line = -1;
  REQUIRE(::openpty(&keyboard, &line, nullptr, nullptr, nullptr) == 0);
  keyboard_ = Descriptor{keyboard};
  line_ = Descriptor{line};
  for (const int end : {keyboard, line}) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  ::fcntl(keyboard, F_SETFL, O_NONBLOCK);
  resize(30, 100);
}

Process& Terminal::start(Sandbox& sandbox, std::string_view words, std::string_view script) {
  sandbox.set_preparation([this] { return ::login_tty(line_.get()) == 0; });
  auto& process = sandbox.start(words, script);
  sandbox.set_preparation({});
  return process;
}

void Terminal::type(std::string_view keys) { REQUIRE(write_all(keyboard_.get(), keys)); }

void Terminal::resize(unsigned short rows, unsigned short columns) {
  const winsize size{.ws_row = rows, .ws_col = columns};
  REQUIRE(::ioctl(keyboard_.get(), TIOCSWINSZ, &size) == 0);
}

bool Terminal::shows(std::string_view text) {
  const bool found = eventually([&] {
    std::array<char, 4096> buffer{};
    while (screen_.find(text) == std::string::npos) {
      const auto size = ::read(keyboard_.get(), buffer.data(), buffer.size());
      if (size <= 0) return false;
      screen_.append(buffer.data(), size);
      if (screen_.size() > 4 * buffer.size()) screen_.erase(0, buffer.size());
    }
    return true;
  });
  if (found) {
    screen_.erase(0, screen_.find(text) + text.size());
  } else {
    UNSCOPED_INFO("the screen shows: " << screen_);
  }
  return found;
}

bool Terminal::is_raw() const {
  termios modes{};
  return ::tcgetattr(line_.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0;
}

}  // namespace heddle::testing
