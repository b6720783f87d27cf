#include "runtime/base/loop/virtual_loop.hpp"

#include <boost/core/demangle.hpp>
#include <caf/scheduled_actor.hpp>
#include <fmt/format.h>

#include "actors/envelope.hpp"

namespace heddle {
namespace {

constexpr std::size_t messages_per_unseeded_step = 1024;

std::string next_message_of(caf::resumable& ready) {
  auto& actor = dynamic_cast<caf::scheduled_actor&>(ready);
  const auto* const element = actor.peek_at_next_mailbox_element();
  const bool is_ours = element != nullptr && element->content().match_element<Header>(0);
  return fmt::format(
      "{} {} <- {}", actor.name(), actor.id(),
      is_ours ? boost::core::demangle(element->content().get_as<Header>(0).type->name()) : "CAF");
}

}  // namespace

VirtualLoop::VirtualLoop(std::optional<std::uint64_t> seed) {
  if (seed) random_.emplace(*seed);
}

VirtualLoop::~VirtualLoop() { shut_down(); }

void VirtualLoop::off_loop(Task work, Task done) {
  stalled_ = {};
  work();
  schedule(now_ + stalled_, std::move(done));
}

void VirtualLoop::settle() {
  while (step()) {
  }
}

void VirtualLoop::advance(Clock::duration span) {
  const auto end = now_ + span;
  settle();
  while (advance_to_next(end)) {
  }
  now_ = end;
}

bool VirtualLoop::advance_to_next(Clock::time_point limit) {
  if (timers().empty() || timers().begin()->first.first > limit) return false;
  now_ = std::max(now_, timers().begin()->first.first);
  settle();
  return true;
}

bool VirtualLoop::step() {
  const bool timer_is_due = !timers().empty() && timers().begin()->first.first <= now_;
  const auto choices = ready().size() + (timer_is_due ? 1 : 0);
  if (choices == 0) return false;

  const auto choice = random_ ? (*random_)() % choices : 0;
  if (choice == ready().size()) {
    run_first_timer();
    return true;
  }
  std::swap(ready().front(), ready()[choice]);
  if (observer_) observer_(next_message_of(*ready().front()));
  run_first_actor(random_ ? 1 : messages_per_unseeded_step);
  return true;
}

}  // namespace heddle
