#pragma once

#include <deque>
#include <memory>

#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle::manager {
struct Context;
}

namespace heddle::http {

/// How the cluster stands, and has stood over the last hour. Surveying thousands of nodes takes a
/// while, so a survey is shared for a multiple of that, and no crowd of viewers can stall the root.
class StatusCache {
 public:
  using Use = std::function<void(const wire::ClusterStatus&)>;

  struct Sample {
    std::chrono::system_clock::time_point time;
    Amounts total;
    Amounts used;
    Amounts pending;
  };

  explicit StatusCache(const manager::Context& manager);

  void survey(Use use);
  /// So that someone who has changed something sees it.
  void forget() { latest_.reset(); }

  Sample sample_of(const wire::ClusterStatus& cluster) const;
  const std::deque<Sample>& history() const { return history_; }

 private:
  void ask(bool queues_only, std::function<void(wire::ClusterStatus)> answer);
  void take_sample();

  const manager::Context& manager_;
  std::optional<wire::ClusterStatus> latest_;
  Loop::Timer expiry_;
  std::vector<Use> waiting_;
  std::deque<Sample> history_;
  Loop::Timer next_sample_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle::http
