#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "protocol/config.hpp"
#include "runtime/loop/loop.hpp"

namespace heddle::workload {

/// Sends the heartbeats that can matter. A year of them from every node would take days, and
/// nearly all would change nothing, since events make offers of their own.
class Pulse {
 public:
  enum class Need : std::uint8_t {
    none,        ///< Nothing waits.
    some,        ///< One node's will do, to have the root review what waits.
    every_node,  ///< Delay scheduling counts them.
  };

  Pulse(Loop& loop, const Config& config, std::size_t nodes,
        std::function<void(std::uint32_t node)> send);

  /// Called whenever a task arrives, starts or ends.
  void on_change(Need need);

 private:
  using Clock = Loop::Clock;

  void plan();
  void send_due();

  Loop& loop_;
  std::size_t nodes_;
  std::function<void(std::uint32_t)> send_;
  std::optional<Clock::duration> round_interval_;  ///< Of YARN's preemption.
  Need need_ = Need::none;
  Clock::time_point changed_;
  Loop::Timer timer_;
};

}  // namespace heddle::workload
