#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <termios.h>

#include "heddle/client.hpp"
#include "heddle/cluster.hpp"
#include "heddle/job.hpp"

namespace heddle::cli {

/// What a piece of text means to its reader. The words say it too, so colour is never needed.
enum class Style : std::uint8_t { plain, heading, active, good, caution, bad };

Style style_of(State state);
Style style_of(NodeState state);
Style style_of(DeviceState state);

struct Palette {
  bool colours = false;

  /// It colours if `descriptor` is a terminal that can, and NO_COLOR is unset or empty.
  static Palette of(int descriptor);
  static Palette of_stdout();

  std::string paint(Style style, std::string_view text) const;
};

/// Whether TERM says that the terminal takes no escape sequences.
bool terminal_is_dumb();

/// Stdout and stderr, shared by the tasks' output, Heddle's own words and a line of progress.
/// A stream that fails takes no more; `failure` says so.
class Console {
 public:
  Console();
  Console(int out, int err);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void write(Stream stream, std::string_view bytes);
  /// Heddle's own words: a line of its own on stderr.
  void say(std::string_view message);
  /// Keeps `text` below the output, if stderr is a terminal whose cursor is on an empty line.
  void show_progress(std::string_view text);

  bool on_terminal() const { return err_.terminal; }
  /// The `errno` that stdout failed with, or else stderr, or else 0.
  int failure() const { return out_.failure != 0 ? out_.failure : err_.failure; }
  /// Throws `Error` if stdout has failed.
  void require_output() const;

 private:
  struct Outlet {
    explicit Outlet(int number);
    void write(std::string_view bytes);

    int descriptor;
    bool terminal;
    bool piped;
    int failure = 0;
  };

  void erase_progress();

  Outlet out_;
  Outlet err_;
  bool mid_line_ = false;  // Where stderr is read.
  std::string progress_;
};

/// A verb's result, on stdout. Throws `Error` if it cannot be written.
void print(std::string_view text);
void say(std::string_view message);
void warn(std::string_view warning);

// The terminal that this process runs in.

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
