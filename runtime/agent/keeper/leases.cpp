#include "runtime/agent/keeper/leases.hpp"

#include <algorithm>
#include <memory>

#include <sys/mman.h>

#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

using SharedTime = std::atomic<Clock::time_point>;
static_assert(SharedTime::is_always_lock_free, "a lock would not reach across processes");

SharedTime* make_shared_time() {
  void* const memory = map_shared_memory(sizeof(SharedTime));
  // Not zero, which on a node that has just booted is a recent time.
  return std::construct_at(static_cast<SharedTime*>(memory), Clock::time_point::min());
}

}  // namespace

Clock::time_point after(std::chrono::milliseconds time, Clock::time_point start) {
  constexpr std::chrono::milliseconds century = std::chrono::years{100};  // More would overflow.
  return start + std::clamp(time, {}, century);
}

Leases::Leases() : latest_{make_shared_time()} {}

Leases::~Leases() { ::munmap(latest_, sizeof *latest_); }

void Leases::renew(Clock::time_point sent) {
  latest_->store(std::max(latest_->load(), std::min(sent, Clock::now())));
}

Leases::Deadlines Leases::deadlines_of(const Launch& launch) const {
  if (launch.lease.count() <= 0) return {};
  const auto renewed = latest_->load();
  const auto fence = fence_of(launch);
  return {after(fence.term, renewed), after(fence.kill, renewed)};
}

}  // namespace heddle::keeper
