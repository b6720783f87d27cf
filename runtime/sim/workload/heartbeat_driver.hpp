#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "protocol/model/config.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle::workload {

/// Sends the heartbeats that can matter. A year of them from every node would take days, and
/// nearly all would change nothing, since events make offers of their own.
class HeartbeatDriver {
 public:
  enum class Need : std::uint8_t {
    none,        ///< Nothing waits.
    some,        ///< One node's will do, to have the queues review what waits.
    every_node,  ///< Delay scheduling counts them.
    all,         ///< None is to be skipped, however long nothing changes.
  };

  HeartbeatDriver(Loop& loop, const Config& config, std::size_t nodes,
                  std::function<void(std::uint32_t node)> send);

  /// Called whenever a task arrives, starts or ends.
  void on_change(Need need);

 private:
  using Clock = Loop::Clock;

  Clock::duration quiet() const { return loop_.now() - changed_; }
  bool is_full() const;
  Clock::duration gap() const;
  void plan();
  void beat();

  Loop& loop_;
  std::size_t nodes_;
  std::function<void(std::uint32_t)> send_;
  std::optional<Clock::duration> round_interval_;  ///< Of YARN's preemption.
  Need need_ = Need::none;
  Clock::time_point changed_;
  Clock::time_point due_;
  Loop::Timer timer_;
};

}  // namespace heddle::workload
