#include "actors/device/lifecycle.hpp"

#include <utility>

#include <fmt/format.h>

#include "protocol/model/causes.hpp"
#include "protocol/model/wording.hpp"

namespace heddle {

using Kind = PluginCall::Kind;

Lifecycle::Lifecycle(wire::DeviceReport report, const Registration& plugin,
                     const std::vector<device::Acquire>& adopted)
    : report_{std::move(report)}, plugin_name_{plugin.name}, can_program_{plugin.programs} {
  for (const auto& holder : adopted) holders_[holder.key] = holder.thousandths;
  vouched_for_ = ever_ready_ = check_due_ = !holders_.empty();
}

void Lifecycle::acquire(device::Acquire request) {
  auto promised = request.thousandths + (preparing_ ? preparing_->request.thousandths : 0);
  for (const auto& [key, thousandths] : holders_) promised += thousandths;
  for (const auto& waiter : waiters_) promised += waiter.request.thousandths;

  if (fault_) {
    events_.emplace_back(device::Denied{request.key, *fault_});
  } else if (!request.bitstream.empty() && !can_program_) {
    const auto why = word(make_cause("cannot_program", plugin_name_));
    events_.emplace_back(device::Denied{request.key, why, true});
  } else if (promised > whole_device) {
    events_.emplace_back(device::Denied{request.key, "it is in use"});
  } else {
    waiters_.push_back({std::move(request)});
  }
}

void Lifecycle::release(const device::Release& release) {
  std::erase_if(waiters_, [&](const Waiter& waiter) { return waiter.request.key == release.key; });
  if (preparing_ && preparing_->request.key == release.key) preparing_.reset();

  const bool held = holders_.erase(release.key) > 0;
  if (held) ++releases_due_;
  if (held && release.failed && !fault_) {
    suspects_.push_back(release.key);
  } else {
    events_.emplace_back(device::Released{release.key});
  }
}

void Lifecycle::review() {
  if (call_) return;
  if (!fault_) {
    check_due_ = true;
  } else if (holders_.empty()) {
    recovering_ = dirty_ = true;
  }
}

std::optional<Kind> Lifecycle::due() const {
  // Before a scrub, which may wipe the evidence.
  if (!suspects_.empty()) return Kind::check;
  if (releases_due_ > 0) return Kind::release;
  if (fault_ && !recovering_) return std::nullopt;
  if (dirty_ && holders_.empty()) return Kind::scrub;
  if (check_due_) return Kind::check;
  if (waiters_.empty()) return std::nullopt;
  const auto& next = waiters_.front();
  return next.programmed || next.request.bitstream.empty() ? Kind::allocate : Kind::program;
}

std::optional<PluginCall> Lifecycle::begin_call() {
  const auto kind = call_ ? std::nullopt : due();
  if (!kind) return std::nullopt;
  call_ = {.kind = *kind, .loaded = loaded_};
  if (kind == Kind::release) --releases_due_;
  if (kind == Kind::program || kind == Kind::allocate) {
    preparing_ = std::move(waiters_.front());
    waiters_.pop_front();
    call_->bitstream = preparing_->request.bitstream;
    call_->user = preparing_->request.user;
  }
  return call_;
}

void Lifecycle::end_call(PluginResult result) {
  const auto call = *std::exchange(call_, std::nullopt);
  const bool in_time = !std::exchange(overrun_, false);
  if (result.failure && !result.task_at_fault) return condemn(std::move(*result.failure));

  if (call.kind == Kind::program && in_time) {
    loaded_ = result.loaded;
    const auto file = result.failure ? report_.bitstream : call.bitstream;
    report_.bitstream = loaded_.empty() ? "" : file;
    report_due_ = true;
  }
  if (call.kind == Kind::program || call.kind == Kind::allocate) {
    end_preparation(call.kind, result);
  } else if (call.kind == Kind::scrub && in_time) {
    dirty_ = vouched_for_ = false;
    check_due_ = true;
  } else if (call.kind == Kind::check && in_time) {
    check_due_ = recovering_ = false;
    vouched_for_ = ever_ready_ = true;
    fault_.reset();
    answer_releases();
  }
}

void Lifecycle::end_preparation(Kind kind, PluginResult& result) {
  auto waiter = std::exchange(preparing_, std::nullopt);
  if (result.failure) {
    if (waiter) events_.emplace_back(device::Denied{waiter->request.key, *result.failure, true});
  } else if (kind == Kind::program) {
    if (waiter) waiters_.push_front({std::move(waiter->request), true});
  } else if (waiter) {
    dirty_ = true;
    holders_[waiter->request.key] = waiter->request.thousandths;
    events_.emplace_back(device::Acquired{waiter->request.key, std::move(result.spec)});
  } else {
    ++releases_due_;
  }
}

void Lifecycle::overrun(const std::string& deadline) {
  overrun_ = true;
  condemn(fmt::format("{} did not return within {}", to_string(call_->kind), deadline));
}

void Lifecycle::condemn(std::string why) {
  const auto deny = [&](const AttemptKey& key) { events_.emplace_back(device::Denied{key, why}); };
  if (!fault_) {
    for (const auto& [key, thousandths] : holders_) deny(key);
  }
  for (const auto& key : suspects_) deny(key);
  for (const auto& waiter : std::exchange(waiters_, {})) deny(waiter.request.key);
  if (const auto waiter = std::exchange(preparing_, std::nullopt)) deny(waiter->request.key);
  answer_releases();

  report_due_ = report_due_ || fault_ != why;
  fault_ = std::move(why);
  recovering_ = false;
  loaded_.clear();
  report_.bitstream.clear();
}

void Lifecycle::answer_releases() {
  for (const auto& key : std::exchange(suspects_, {})) events_.emplace_back(device::Released{key});
}

DeviceState Lifecycle::state() const {
  if (fault_) return DeviceState::unhealthy;
  if (!ever_ready_) return DeviceState::discovered;
  if (!holders_.empty()) return DeviceState::in_use;
  if (dirty_ || !vouched_for_) return DeviceState::scrubbing;
  // With no holder and nothing to scrub, a release undoes a preparation that came too late.
  const bool preparing = releases_due_ > 0 || (call_ && call_->kind != Kind::check);
  return preparing ? DeviceState::preparing : DeviceState::free;
}

std::vector<device::Event> Lifecycle::take_events() {
  const bool moved = std::exchange(report_.state, state()) != state();
  report_.reason = fault_.value_or("");
  if (std::exchange(report_due_, false) || moved) events_.emplace(events_.begin(), report_);
  return std::exchange(events_, {});
}

}  // namespace heddle
