#pragma once

#include <chrono>
#include <cstdint>
#include <utility>

#include <caf/actor_control_block.hpp>
#include <caf/fwd.hpp>

namespace heddle {

/// Where messages of one type go: to an actor, or to a slot of an `Inbox`. An actor takes one
/// variant of all its messages, so CAF's templates are instantiated once for it.
template <class Message>
class Handle {
 public:
  Handle() = default;
  explicit Handle(caf::strong_actor_ptr actor, std::uint64_t slot = 0)
      : actor_{std::move(actor)}, slot_{slot} {}

  /// From any thread. What is sent to a null handle, or to an actor that has ended, is dropped.
  /// `unit` is the sending actor's, if the sender is an actor.
  void send(Message&& message, caf::execution_unit* unit = nullptr) const;
  void send_after(std::chrono::nanoseconds delay, Message message) const;
  /// Has the actor exit, once it has read what was sent before.
  void stop() const;

  const caf::strong_actor_ptr& actor() const { return actor_; }
  std::uint64_t slot() const { return slot_; }
  explicit operator bool() const { return actor_ != nullptr; }
  bool operator==(const Handle&) const = default;

 private:
  caf::strong_actor_ptr actor_;
  std::uint64_t slot_ = 0;
};

}  // namespace heddle
