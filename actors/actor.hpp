#pragma once

#include <exception>

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/interfaces.hpp"
#include "protocol/model/assert.hpp"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace heddle {

/// The base of Heddle's actors.
template <class Handle>
class Actor : public Handle::base {
 public:
  explicit Actor(caf::actor_config& config) : Handle::base{config} {
    // CAF would let the actor die and the process live on, with a turn that never ends.
    this->set_exception_handler([](std::exception_ptr& thrown) -> caf::error {
      try {
        std::rethrow_exception(thrown);
      } catch (const std::exception& error) {
        invariant_broken(error.what(), __FILE__, __LINE__);
      }
    });
  }

#ifdef __SANITIZE_THREAD__
  // A CAF built without ThreadSanitizer hides the orderings that it guarantees, so they are
  // declared here: a message is sent before it is handled, and an actor is made, started, run
  // and destroyed in that order, one thread at a time.
  using Base = typename Handle::base;
  using Base::enqueue;

  void launch(caf::execution_unit* unit, bool lazy, bool hide) override {
    __tsan_release(this);
    Base::launch(unit, lazy, hide);
  }
  caf::resumable::resume_result resume(caf::execution_unit* unit, std::size_t most) override {
    __tsan_acquire(this);
    return Base::resume(unit, most);
  }
  void initialize() override {
    Base::initialize();
    __tsan_release(this);
  }
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* unit) override {
    __tsan_release(element.get());
    Base::enqueue(std::move(element), unit);
  }
  caf::invoke_message_result consume(caf::mailbox_element& element) override {
    __tsan_acquire(&element);
    const auto result = Base::consume(element);
    __tsan_release(this);
    return result;
  }
  bool cleanup(caf::error&& reason, caf::execution_unit* unit) override {
    const bool cleaned = Base::cleanup(std::move(reason), unit);
    __tsan_release(this);
    return cleaned;
  }
  void on_destroy() override {
    __tsan_acquire(this);
    Base::on_destroy();
  }
#endif

 protected:
  auto now() { return this->clock().now(); }
};

}  // namespace heddle
