#pragma once

#include <optional>
#include <random>
#include <string>

#include "runtime/base/loop/loop.hpp"

namespace heddle {

/// A loop whose clock moves only when it is told to.
class VirtualLoop final : public Loop {
 public:
  /// A seed decides who goes next at every message. Without one, first come is first served.
  explicit VirtualLoop(std::optional<std::uint64_t> seed);
  ~VirtualLoop() override;

  Clock::time_point now() const override { return now_; }
  /// It begins with the year 2000.
  std::chrono::system_clock::time_point calendar() const override {
    return std::chrono::sys_days{std::chrono::year{2000} / 1 / 1} + now_.time_since_epoch();
  }
  void off_loop(Task work, Task done) override;

  /// For work that is off the loop: makes it seem to take this long.
  void stall(Clock::duration span) { stalled_ += span; }

  /// Does all that needs no time to pass.
  void settle();
  void advance(Clock::duration span);
  /// Moves on to the next timer and settles. False if there is none by `limit`.
  bool advance_to_next(Clock::time_point limit);

  /// Has a seeded loop name each message and its receiver, as it is handled.
  void observe(std::function<void(std::string)> observer) { observer_ = std::move(observer); }

 private:
  void wake() override {}
  bool step();

  std::optional<std::mt19937_64> random_;
  Clock::time_point now_;
  Clock::duration stalled_{0};
  std::function<void(std::string)> observer_;
};

}  // namespace heddle
