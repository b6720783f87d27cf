#pragma once

#include <csignal>
#include <functional>
#include <map>
#include <thread>

namespace heddle::cli {

/// While it lives, SIGINT, SIGTERM and SIGHUP ask for an orderly end instead of killing the
/// process, and SIGPIPE leaves a write to fail. A second INT or TERM exits at once. One at a time.
class Interruption {
 public:
  /// `before_exit` is called in the handler of that second signal.
  explicit Interruption(void (*before_exit)() = nullptr);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// The first signal that came, or 0.
  static int cause();
  /// Acts as if `signal` had come.
  static void request(int signal);

  /// Calls `respond` once, on a thread of its own, as soon as there is a cause. So the response
  /// waits neither for a quiet job's next report nor for a slow reader of its output.
  class Responder {
   public:
    explicit Responder(std::function<void()> respond);
    Responder(const Responder&) = delete;
    Responder& operator=(const Responder&) = delete;
    ~Responder();

   private:
    std::jthread thread_;
  };

 private:
  std::map<int, struct sigaction> previous_;
};

}  // namespace heddle::cli
