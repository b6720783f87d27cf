#pragma once

#include <deque>

#include "runtime/base/loop/loop.hpp"
#include "runtime/base/net/link.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

/// One simulated manager's term, which stands between it and its disk and peers as etcd and a
/// paused process would.
class SimTerm : public std::enable_shared_from_this<SimTerm> {
 public:
  /// What the manager believes.
  bool is_held() const { return is_held_; }

  std::shared_ptr<KeyValueStore> guard(std::shared_ptr<KeyValueStore> disk);
  std::shared_ptr<Link> guard(std::shared_ptr<Link> link);

  /// Its links carry nothing, and its disk takes nothing ever again.
  void pause() { is_paused_ = is_lost_ = true; }
  /// Its links deliver what they held back.
  void wake();

 private:
  class GuardedStore;
  class GuardedLink;

  void when_awake(Loop::Task task);

  bool is_held_ = true;
  bool is_lost_ = false;
  bool is_paused_ = false;
  std::deque<Loop::Task> held_back_;
};

}  // namespace heddle
