#pragma once

#include <boost/asio/signal_set.hpp>

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/loop/log.hpp"
#include "runtime/daemon/daemon.hpp"

namespace heddle {

/// A daemon's loop, signals and log. Signals that come before it serves wait for that.
class DaemonProcess {
 public:
  explicit DaemonProcess(LogFormat format);

  AsioLoop& loop() { return loop_; }
  /// Writes a line to stderr for each entry, with the time, the level and `source`.
  Log log(const std::string& source) const;
  /// Not where there is an agent, whose tasks would inherit it.
  static void allow_many_connections();

  void serve(std::function<void(int signal)> on_signal);
  /// Calls `reload` for HUP, and returns at any other signal.
  void serve_until_stopped(const Log& log, const std::function<void()>& reload);
  void stop() { loop_.io().stop(); }

 private:
  void await_signal();

  LogFormat format_;
  AsioLoop loop_;
  boost::asio::signal_set signals_{loop_.io(), SIGHUP, SIGINT, SIGTERM};
  std::function<void(int)> on_signal_;
};

}  // namespace heddle
