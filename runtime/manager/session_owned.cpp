#include "runtime/manager/session_owned.hpp"

#include <algorithm>

#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds check_period{1};

}  // namespace

void SessionOwned::hold(const Key& key, const Reply& holder, Loop::Task let_go) {
  auto& tether = tethers_[key];
  std::erase_if(tether.holders, [&](const Reply& other) { return other.goes_the_way_of(holder); });
  tether.holders.push_back(holder);
  tether.deadline = loop_.now() + limits::client_absence;
  tether.let_go = std::move(let_go);
  keep_checking();
}

void SessionOwned::expect(const Key& key, Loop::Task let_go) {
  tethers_.try_emplace(key, Tether{.deadline = loop_.now() + limits::client_absence_after_restart,
                                   .let_go = std::move(let_go)});
  keep_checking();
}

void SessionOwned::keep_checking() {
  if (tethers_.empty() || next_check_.is_pending()) return;
  next_check_ = loop_.after(check_period, [this] { check(); });
}

void SessionOwned::check() {
  const auto now = loop_.now();
  for (auto next = tethers_.begin(); next != tethers_.end();) {
    const auto entry = next++;
    auto& tether = entry->second;
    if (!tether.holders.empty()) tether.deadline = now + limits::client_absence;
    std::erase_if(tether.holders, std::not_fn(&Reply::is_wanted));
    if (now >= tether.deadline) tethers_.extract(entry).mapped().let_go();
  }
  keep_checking();
}

}  // namespace heddle
