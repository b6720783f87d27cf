#pragma once

#include <vector>

#include "protocol/model/limits.hpp"
#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/loop.hpp"
#include "runtime/base/net/link.hpp"

namespace heddle {

/// Tells a manager's peers who leads: as they connect and, once there is an election to
/// announce, every second.
class LeaderAnnouncer {
 public:
  explicit LeaderAnnouncer(Loop& loop) : loop_{loop} {}

  void greet(const std::shared_ptr<Link>& link) {
    link->send(frame_);
    if (next_heartbeat_.is_pending()) audience_.push_back(link);
  }

  void announce(wire::Directory directory) {
    if (directory == directory_) return;
    directory_ = std::move(directory);
    frame_ = wire::encode({.body = directory_});
    repeat();
  }

 private:
  void repeat() {
    next_heartbeat_ = loop_.after(limits::leader_heartbeat, [this] { repeat(); });
    std::erase_if(audience_, [](const auto& link) { return link.expired(); });
    for (const auto& each : audience_) {
      // A peer with anything left to read has proof of life enough.
      if (const auto link = each.lock(); link && link->backlog_bytes() == 0) link->send(frame_);
    }
  }

  Loop& loop_;
  wire::Directory directory_;
  Frame frame_ = wire::encode({.body = directory_});
  std::vector<std::weak_ptr<Link>> audience_;
  Loop::Timer next_heartbeat_;
};

}  // namespace heddle
