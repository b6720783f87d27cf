#pragma once

#include <vector>

#include "runtime/sim/workload/results.hpp"

namespace heddle::workload {

/// Levels over time, in a bounded number of steps that widen as the simulation goes on.
class Timeline {
 public:
  /// The present levels have held until then.
  void advance(Span now);
  /// In thousandths, so that what is added and taken away again leaves exactly nothing.
  void change(std::size_t gauge, double amount);

  Span now() const { return now_; }
  Span step() const { return step_; }
  Levels present() const;
  Levels peaks() const;
  Levels means() const;
  std::vector<Levels> steps() const;

 private:
  void widen();

  std::array<std::int64_t, gauge::count> thousandths_{};
  Levels peaks_{};
  Span now_{0};
  Span step_{1000};
  std::vector<Levels> areas_;  ///< Level times milliseconds, for each step.
};

}  // namespace heddle::workload
