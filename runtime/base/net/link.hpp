#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "heddle/error.hpp"
#include "protocol/wire/frame.hpp"

namespace heddle {

/// The transport seam: an ordered stream of frames to one peer. Used on its loop's thread only.
/// A started link keeps itself and its handlers alive until it closes, and then drops them.
class Link {
 public:
  struct Handlers {
    std::function<void(const Frame&)> on_frame;
    /// Called once, never from inside another call on the link, and not after `close`.
    std::function<void(const std::string& why)> on_closed;
  };

  virtual ~Link() = default;

  /// Begins to deliver frames. One that is larger than `frame_limit` bytes closes the link.
  virtual void start(Handlers handlers, std::size_t frame_limit) = 0;
  /// Takes effect from the next frame, so `on_frame` may call it on seeing credentials.
  virtual void set_frame_limit(std::size_t bytes) = 0;
  /// Never blocks. A backlog beyond `limits::backlog_bytes` closes the link. Ignored once closed.
  virtual void send(Frame frame) = 0;
  virtual std::size_t backlog_bytes() const = 0;
  /// Delivers nothing further, and hangs up after a bounded try at sending the backlog.
  virtual void close() = 0;
};

/// Makes one attempt to reach the manager, and later calls one of the two functions.
using Dialer = std::function<void(std::function<void(std::shared_ptr<Link>)> connected,
                                  std::function<void(const Error&)> failed)>;

}  // namespace heddle
