#pragma once

#include <mutex>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "runtime/base/loop/loop.hpp"

namespace heddle {

/// The real loop. Actors share it with the sockets, so a heartbeat reaches a decision without a
/// change of thread.
class AsioLoop final : public Loop {
 public:
  AsioLoop() = default;
  ~AsioLoop() override;

  boost::asio::io_context& io() { return io_; }

  Clock::time_point now() const override { return Clock::now(); }
  std::chrono::system_clock::time_point calendar() const override {
    return std::chrono::system_clock::now();
  }
  void off_loop(Task work, Task done) override;

 private:
  /// The way back for threads, which may return after the loop has gone.
  struct Gate {
    std::mutex mutex;
    bool open = true;
  };

  void wake() override;
  void run_batch();

  boost::asio::io_context io_{1};
  boost::asio::steady_timer alarm_{io_};
  bool alarm_set_ = false;
  bool awake_ = false;
  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  std::map<std::uint64_t, Task> when_done_;
  std::uint64_t threads_made_ = 0;
};

}  // namespace heddle
