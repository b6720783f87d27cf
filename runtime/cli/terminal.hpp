#pragma once

#include <optional>

#include <termios.h>

#include "heddle/job.hpp"

// The terminal that this process runs in.
namespace heddle::cli {

/// The usual 24 by 80, if there is no terminal.
Window own_window();

/// Whether stdin is anything but /dev/null.
bool has_input();

/// While it lives, every key goes to whoever reads stdin, Ctrl-C included, and output is shown as
/// it is. It does nothing if stdin is no terminal.
class RawMode {
 public:
  RawMode();
  RawMode(const RawMode&) = delete;
  RawMode& operator=(const RawMode&) = delete;
  ~RawMode();

 private:
  std::optional<termios> before_;
};

}  // namespace heddle::cli
