#include "runtime/base/loop/asio_loop.hpp"

#include <thread>

#include <boost/asio/post.hpp>

namespace heddle {
namespace {

// A look at the sockets costs several messages' time, so it comes once in a batch.
constexpr int steps_per_batch = 256;
constexpr std::size_t messages_per_step = 32;

}  // namespace

AsioLoop::~AsioLoop() {
  {
    const std::scoped_lock lock{gate_->mutex};
    gate_->open = false;
  }
  when_done_.clear();
  shut_down();
}

// A thread for each call: one that hangs for ever then holds up no other.
void AsioLoop::off_loop(Task work, Task done) {
  const auto id = ++threads_made_;
  when_done_[id] = std::move(done);
  std::thread{[this, id, gate = gate_, work = std::move(work)] {
    work();
    const std::scoped_lock lock{gate->mutex};
    if (gate->open) boost::asio::post(io_, [this, id] { when_done_.extract(id).mapped()(); });
  }}.detach();
}

void AsioLoop::wake() {
  if (!std::exchange(awake_, true)) boost::asio::post(io_, [this] { run_batch(); });
}

void AsioLoop::run_batch() {
  const auto start = now();
  const auto timer_is_due = [&] {
    return !timers().empty() && timers().begin()->first.first <= start;
  };
  for (int step = 0; step < steps_per_batch && timer_is_due(); ++step) run_first_timer();
  for (int step = 0; step < steps_per_batch && !ready().empty(); ++step) {
    run_first_actor(messages_per_step);
  }

  awake_ = false;
  if (!ready().empty() || timer_is_due()) return wake();
  if (timers().empty()) return;
  // An alarm that rings early costs less than setting it again.
  const auto next = timers().begin()->first.first;
  if (std::exchange(alarm_set_, true) && alarm_.expiry() <= next) return;
  alarm_.expires_at(next);
  alarm_.async_wait([this](const boost::system::error_code& superseded) {
    if (superseded) return;
    alarm_set_ = false;
    wake();
  });
}

}  // namespace heddle
