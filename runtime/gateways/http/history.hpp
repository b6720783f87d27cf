#pragma once

#include <deque>

#include "runtime/manager/status_cache.hpp"

namespace heddle::http {

/// How busy the cluster has been over the last hour.
class History {
 public:
  struct Sample {
    std::chrono::system_clock::time_point time;
    Amounts total;
    Amounts used;
    Amounts pending;
  };

  History(Loop& loop, const StatusCache& status) : loop_{loop}, status_{status} { take_sample(); }

  Sample sample_of(const wire::ClusterStatus& cluster) const;
  const std::deque<Sample>& samples() const { return *samples_; }

 private:
  void take_sample();

  Loop& loop_;
  const StatusCache& status_;
  std::shared_ptr<std::deque<Sample>> samples_ = std::make_shared<std::deque<Sample>>();
  Loop::Timer next_sample_;
};

}  // namespace heddle::http
