#pragma once

#include <atomic>
#include <chrono>

#include "protocol/model/attempt.hpp"

namespace heddle::keeper {

using Clock = std::chrono::steady_clock;

inline constexpr auto never = Clock::time_point::max();

/// The sum, for any time that a job may name.
Clock::time_point after(std::chrono::milliseconds time, Clock::time_point start = Clock::now());

/// The latest renewal of a node's leases, in memory that a keeper shares with its shepherds. So a
/// renewal wakes none of them, and each keeps its fence even while the keeper is held up.
class Leases {
 public:
  struct Deadlines {
    Clock::time_point term = never;
    Clock::time_point kill = never;
  };

  /// Throws `Error`.
  Leases();
  Leases(const Leases&) = delete;
  Leases& operator=(const Leases&) = delete;
  ~Leases();

  /// Called by the keeper alone.
  void renew(Clock::time_point sent);

  /// As things stand. Never, for an attempt with no lease.
  Deadlines deadlines_of(const Launch& launch) const;
  bool have_run_out_for(const Launch& launch) const {
    return deadlines_of(launch).term <= Clock::now();
  }

 private:
  std::atomic<Clock::time_point>* latest_;
};

}  // namespace heddle::keeper
