#include "runtime/workload/pulse.hpp"

#include <algorithm>
#include <utility>

#include "protocol/limits.hpp"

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

Pulse::Pulse(Loop& loop, const Config& config, std::size_t nodes,
             std::function<void(std::uint32_t)> send)
    : loop_{loop}, nodes_{nodes}, send_{std::move(send)} {
  if (config.rules == Rules::yarn && config.preemption.enabled)
    round_interval_ = std::max<Clock::duration>(config.preemption.interval, period);
}

void Pulse::on_change(Need need) {
  const bool keeps_beat = need == need_ && timer_.is_pending() && loop_.now() - changed_ < period;
  need_ = need;
  changed_ = loop_.now();
  if (!keeps_beat) plan();
}

// The gaps double while nothing changes: a review's guesses go stale in proportion to their age.
void Pulse::plan() {
  const auto now = loop_.now();
  const auto quiet = now - changed_;
  if (need_ == Need::none || quiet > hopeless) {
    timer_ = {};
  } else if (need_ == Need::every_node && quiet < settled) {
    timer_ = loop_.after(phase_length - now.time_since_epoch() % phase_length, [this] {
      send_due();
      plan();
    });
  } else {
    const auto gap =
        round_interval_ && quiet < settled ? *round_interval_ : std::max(quiet, period);
    timer_ = loop_.after(gap, [this] {
      send_(0);
      plan();
    });
  }
}

void Pulse::send_due() {
  const auto phase = loop_.now().time_since_epoch() / phase_length % phases;
  for (auto node = static_cast<std::size_t>(phase); node < nodes_; node += phases)
    send_(static_cast<std::uint32_t>(node));
}

}  // namespace heddle::workload
