#include "runtime/manager/store/journal.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/assert.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds pause_after_fault{250};

}  // namespace

void Journal::put(std::string key, Frame value) {
  next_.put(std::move(key), std::move(value));
  plan_write();
}

void Journal::erase(Batch::Range keys) {
  next_.erase(std::move(keys));
  plan_write();
}

void Journal::when_committed(Loop::Task then, Refused refused) {
  if (next_.empty() && !writing_) return then();
  (next_.empty() ? awaiting_this_ : awaiting_next_)
      .push_back({std::move(then), std::move(refused)});
}

void Journal::commit_now() {
  HEDDLE_ASSERT(!writing_ && awaiting_next_.empty());
  next_write_ = {};
  if (!next_.empty()) backend_->write(std::exchange(next_, {}));
}

// Even with no delay the actors run first, so an end and the start that follows share a commit.
void Journal::plan_write() {
  if (writing_ || next_.empty() || next_write_.is_pending()) return;
  next_write_ =
      loop_.after(fault_ ? pause_after_fault : Loop::Clock::duration{}, [this] { write(); });
}

void Journal::write() {
  writing_ = true;
  awaiting_this_ = std::exchange(awaiting_next_, {});
  const auto commit = std::make_shared<Commit>(std::exchange(next_, {}));
  loop_.off_loop(
      [commit, backend = backend_] {
        try {
          backend->write(commit->batch);
        } catch (const Error& error) {
          commit->fault = error.what();
        }
      },
      [this, commit, alive = std::weak_ptr{alive_}] {
        if (!alive.expired()) on_written(std::move(*commit));
      });
}

void Journal::on_written(Commit commit) {
  writing_ = false;
  if (commit.fault) return on_failed(std::move(commit));
  if (std::exchange(fault_, {})) log_.info("the store can be written again");
  plan_write();
  for (const auto& waiter : std::exchange(awaiting_this_, {})) waiter.then();
}

void Journal::on_failed(Commit commit) {
  if (std::exchange(fault_, commit.fault) != commit.fault) {
    log_.warn(fmt::format("{}; running tasks go on, and no others start", *fault_));
  }
  commit.batch.append(std::move(next_));
  next_ = std::move(commit.batch);
  plan_write();

  auto waiters = std::exchange(awaiting_this_, {});
  std::ranges::move(std::exchange(awaiting_next_, {}), std::back_inserter(waiters));
  for (auto& waiter : waiters) {
    if (!waiter.refused) awaiting_next_.push_back(std::exchange(waiter, {}));
  }
  for (const auto& waiter : waiters) {
    if (waiter.refused) waiter.refused(*commit.fault);
  }
}

}  // namespace heddle
