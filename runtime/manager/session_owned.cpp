#include "runtime/manager/session_owned.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds check_period{1};

}  // namespace

void SessionOwned::hold(const Key& key, const Reply& holder, Loop::Task let_go) {
  auto& entry = owned_[key];
  std::erase_if(entry.holders, [&](const Reply& other) { return other.goes_the_way_of(holder); });
  entry.holders.push_back(holder);
  entry.deadline = loop_.now() + limits::client_absence;
  entry.let_go = std::move(let_go);
  keep_checking();
}

void SessionOwned::expect(const Key& key, Loop::Task let_go) {
  owned_.try_emplace(key, Entry{.deadline = loop_.now() + limits::client_absence_after_restart,
                                .let_go = std::move(let_go)});
  keep_checking();
}

void SessionOwned::keep_checking() {
  if (owned_.empty() || next_check_.is_pending()) return;
  next_check_ = loop_.after(check_period, [this] { check(); });
}

void SessionOwned::check() {
  const auto now = loop_.now();
  for (auto next = owned_.begin(); next != owned_.end();) {
    const auto entry = next++;
    auto& owned = entry->second;
    if (!owned.holders.empty()) owned.deadline = now + limits::client_absence;
    std::erase_if(owned.holders, std::not_fn(&Reply::is_wanted));
    if (now >= owned.deadline) owned_.extract(entry).mapped().let_go();
  }
  keep_checking();
}

}  // namespace heddle
