#include "runtime/manager/election/term.hpp"

#include <ctime>

namespace heddle::etcd {

std::chrono::nanoseconds Term::now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::optional<std::string> Term::why_over() const {
  const std::scoped_lock lock{mutex_};
  if (!why_over_ && now() >= until_) why_over_ = "its lease could not be renewed in time";
  return why_over_;
}

void Term::extend(std::chrono::nanoseconds until) {
  if (!is_held()) return;
  const std::scoped_lock lock{mutex_};
  until_ = until;
}

void Term::end(const std::string& why) {
  const std::scoped_lock lock{mutex_};
  if (!why_over_) why_over_ = why;
}

}  // namespace heddle::etcd
