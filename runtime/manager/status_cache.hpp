#pragma once

#include "runtime/manager/core.hpp"

namespace heddle {

/// How the nodes, devices and queues stand. Surveying thousands of nodes takes a while, so those
/// who ask often share a survey, and no crowd of them can stall the queues.
class StatusCache {
 public:
  using Status = std::shared_ptr<const wire::ClusterStatus>;

  explicit StatusCache(ManagerCore& core) : core_{core}, inbox_{core.actors} {}

  void fresh(std::function<void(wire::ClusterStatus)> use, bool queues_only = false) const {
    core_.queues.send(msg::Survey{inbox_.once(std::move(use)), queues_only});
  }

  /// By default, a survey is shared for a multiple of the time that it took.
  void recent(std::function<void(const Status&)> use,
              std::optional<Loop::Clock::duration> greatest_age = {});
  /// So that someone who has changed something sees it.
  void forget() { latest_.reset(); }

 private:
  ManagerCore& core_;
  Inbox inbox_;
  Status latest_;
  Loop::Clock::time_point taken_;
  Loop::Clock::duration usual_age_{0};
  std::vector<std::function<void(const Status&)>> waiting_;
};

}  // namespace heddle
