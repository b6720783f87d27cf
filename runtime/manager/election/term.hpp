#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

namespace heddle::etcd {

/// One manager's time as the leader. Any thread may ask about it, and once over it stays so.
class Term {
 public:
  /// Unlike the steady clock, it runs on while the machine sleeps, as the lease does.
  static std::chrono::nanoseconds now();

  Term(std::int64_t epoch, std::chrono::nanoseconds until) : epoch_{epoch}, until_{until} {}

  /// The revision at which it was elected.
  std::int64_t epoch() const { return epoch_; }
  bool is_held() const { return !why_over(); }
  std::optional<std::string> why_over() const;

  void extend(std::chrono::nanoseconds until);
  void end(const std::string& why);

 private:
  std::int64_t epoch_;
  mutable std::mutex mutex_;
  std::chrono::nanoseconds until_;
  mutable std::optional<std::string> why_over_;
};

}  // namespace heddle::etcd
