#include "runtime/sim/workload/heartbeat_driver.hpp"

#include <algorithm>
#include <utility>

#include "protocol/model/limits.hpp"

namespace heddle::workload {
namespace {

using namespace std::chrono_literals;

/// Nodes take turns within a period, as real ones that started at different moments do.
constexpr std::int64_t phases = 20;
constexpr Loop::Clock::duration period = limits::heartbeat_period;
constexpr auto phase_length = period / phases;

/// By then every count of offers has run out, and every round of preemption has been held.
constexpr auto settled = 1h;
/// If nothing has moved for this long, heartbeats will not move it.
constexpr std::chrono::days hopeless{30};

}  // namespace

HeartbeatDriver::HeartbeatDriver(Loop& loop, const Config& config, std::size_t nodes,
                                 std::function<void(std::uint32_t)> send)
    : loop_{loop}, nodes_{nodes}, send_{std::move(send)} {
  if (config.rules == Rules::yarn && config.preemption.enabled)
    round_interval_ = std::max<Clock::duration>(config.preemption.interval, period);
}

void HeartbeatDriver::on_change(Need need) {
  need_ = need;
  changed_ = loop_.now();
  // A stream of changes must not put the next beat off for ever.
  if (!timer_.is_pending() || loop_.now() + gap() < due_) plan();
}

bool HeartbeatDriver::is_full() const {
  return need_ == Need::all || (need_ == Need::every_node && quiet() < settled);
}

// The gaps double while nothing changes: a review's guesses go stale in proportion to their age.
Loop::Clock::duration HeartbeatDriver::gap() const {
  if (is_full()) return phase_length - loop_.now().time_since_epoch() % phase_length;
  return round_interval_ && quiet() < settled ? *round_interval_ : std::max(quiet(), period);
}

void HeartbeatDriver::plan() {
  if (need_ == Need::none || quiet() > hopeless) return;
  due_ = loop_.now() + gap();
  timer_ = loop_.after(gap(), [this] {
    beat();
    plan();
  });
}

void HeartbeatDriver::beat() {
  if (need_ == Need::none) return;
  if (!is_full()) return send_(0);
  const auto phase = loop_.now().time_since_epoch() / phase_length % phases;
  for (auto node = static_cast<std::size_t>(phase); node < nodes_; node += phases)
    send_(static_cast<std::uint32_t>(node));
}

}  // namespace heddle::workload
