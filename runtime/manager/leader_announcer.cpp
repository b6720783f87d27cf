#include "runtime/manager/leader_announcer.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {

void LeaderAnnouncer::greet(const std::shared_ptr<Link>& link) {
  link->send(frame_);
  if (next_pulse_.is_pending()) audience_.push_back(link);
}

void LeaderAnnouncer::announce(wire::Directory directory) {
  if (directory == directory_) return;
  directory_ = std::move(directory);
  frame_ = wire::encode({.body = directory_});
  repeat();
}

void LeaderAnnouncer::repeat() {
  next_pulse_ = loop_.after(limits::leader_pulse, [this] { repeat(); });
  std::erase_if(audience_, [](const auto& link) { return link.expired(); });
  for (const auto& each : audience_) {
    // A peer with anything left to read has proof of life enough.
    if (const auto link = each.lock(); link && link->backlog_bytes() == 0) link->send(frame_);
  }
}

}  // namespace heddle
