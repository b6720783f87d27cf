#pragma once

#include <vector>

#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/loop.hpp"
#include "runtime/base/net/link.hpp"

namespace heddle {

/// Tells a manager's peers who leads: as they connect and, once there is an election to
/// announce, every second.
class LeaderAnnouncer {
 public:
  explicit LeaderAnnouncer(Loop& loop) : loop_{loop} {}

  void greet(const std::shared_ptr<Link>& link);
  void announce(wire::Directory directory);

 private:
  void repeat();

  Loop& loop_;
  wire::Directory directory_;
  Frame frame_ = wire::encode({.body = directory_});
  std::vector<std::weak_ptr<Link>> audience_;
  Loop::Timer next_pulse_;
};

}  // namespace heddle
