#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>

namespace heddle {

/// Hands out TCP ports for --port, and for gangs to meet at. A port looks free until a task
/// gets round to listening on it, so those that were handed out lately are passed over.
class Ports {
 public:
  using Time = std::chrono::steady_clock::time_point;
  /// The seam to the machine: a port that nothing uses now, or 0.
  using Probe = std::function<std::uint16_t()>;

  static constexpr std::chrono::minutes time_remembered{10};
  static constexpr std::size_t most_remembered = 4096;

  explicit Ports(Probe probe) : probe_{std::move(probe)} {}

  /// 0 if there is none.
  std::uint16_t take(Time now);

 private:
  struct Taken {
    std::uint16_t port = 0;
    Time when;
  };

  Probe probe_;
  std::deque<Taken> taken_;
};

}  // namespace heddle
