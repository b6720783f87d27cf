#pragma once

#include "runtime/base/net/link.hpp"

namespace heddle {

/// A link over which nothing passes either way once `is_leader` fails. It asks for each frame,
/// since a manager that wakes from a pause reads its sockets before it learns anything else.
class FencedLink final : public Link {
 public:
  FencedLink(std::shared_ptr<Link> wire, std::function<bool()> is_leader)
      : wire_{std::move(wire)}, is_leader_{std::move(is_leader)} {}

  void start(Handlers handlers, std::size_t frame_limit) override {
    handlers.on_frame = [deliver = std::move(handlers.on_frame),
                         is_leader = is_leader_](const Frame& frame) {
      if (is_leader()) deliver(frame);
    };
    wire_->start(std::move(handlers), frame_limit);
  }

  void send(Frame frame) override {
    if (is_leader_()) wire_->send(std::move(frame));
  }

  void set_frame_limit(std::size_t bytes) override { wire_->set_frame_limit(bytes); }
  std::size_t backlog_bytes() const override { return wire_->backlog_bytes(); }
  void close() override { wire_->close(); }

 private:
  std::shared_ptr<Link> wire_;
  std::function<bool()> is_leader_;
};

}  // namespace heddle
