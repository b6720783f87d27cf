#include "actors/node/liveness.hpp"

#include <utility>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {

void Liveness::connect(std::set<AttemptKey> stale, TimePoint now) {
  stale_ = std::move(stale);
  ever_connected_ = true;
  connected_ = true;
  given_up_ = false;
  hear(now);
}

void Liveness::hear(TimePoint now) {
  last_heard_ = now;
  silent_ = false;
}

bool Liveness::check(TimePoint now, std::chrono::milliseconds lease) {
  // A check that comes late shows that the manager stood still, and so could hear nothing.
  if (now > planned_) last_heard_ = std::min(now, last_heard_ + (now - planned_));
  silent_ = now - last_heard_ >= limits::silence;
  given_up_ = timeout_ && now - last_heard_ >= std::max(*timeout_, lease);
  return given_up_;
}

std::optional<TimePoint> Liveness::plan_check(TimePoint now, std::chrono::milliseconds lease) {
  if (!timeout_ || given_up_) return std::nullopt;
  // Often enough that a stall of the manager cannot use up the timeout unnoticed.
  const auto often = now + TimePoint::duration{*timeout_} / 4;
  planned_ = std::min<TimePoint>({often, (silent_ ? now : last_heard_) + limits::silence,
                                  last_heard_ + std::max(*timeout_, lease)});
  return planned_;
}

NodeCondition Liveness::condition() const {
  if (given_up_) return {NodeState::lost, "given up after " + format_duration(*timeout_)};
  if (!connected_) {
    return {.state = NodeState::lost,
            .reason = ever_connected_ ? "its agent has disconnected"
                                      : "not heard from since the manager started",
            .expected = timeout_ && !silent_};
  }
  if (silent_) return {NodeState::lost, "its agent is silent"};
  if (drain_reason_) return {NodeState::draining, *drain_reason_};
  if (!stale_.empty()) return {NodeState::ready, "stopping tasks that were given up"};
  return {.open = true};
}

}  // namespace heddle
