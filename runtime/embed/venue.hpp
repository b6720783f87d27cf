#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "actors/messages.hpp"

namespace heddle::embedded {

using Task = std::function<void()>;

/// Where the broker's parts run: inside one actor, on whichever thread CAF gives it.
struct Venue {
  caf::actor_system& system;
  QueueHandle root;
  std::function<void(Task)> post;  ///< From any thread, to that actor.
  std::function<void(std::chrono::milliseconds, Task)> post_after;
  std::function<void(const std::string&)> warn;
};

/// Makes callbacks that run on the broker's actor, and only while their owner, whose member this
/// is, exists.
class Inbox {
 public:
  explicit Inbox(const Venue& venue) : post_{venue.post}, post_after_{venue.post_after} {}

  /// For any thread to call.
  auto leading_to(auto handler) const {
    return [post = post_, alive = std::weak_ptr{alive_},
            handler = std::move(handler)](auto... values) {
      post([alive, handler, ... values = std::move(values)]() mutable {
        if (!alive.expired()) handler(std::move(values)...);
      });
    };
  }

  void after(std::chrono::milliseconds delay, Task task) const {
    post_after_(delay, [alive = std::weak_ptr{alive_}, task = std::move(task)] {
      if (!alive.expired()) task();
    });
  }

 private:
  std::function<void(Task)> post_;
  std::function<void(std::chrono::milliseconds, Task)> post_after_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle::embedded
