#pragma once

#include <deque>

#include "runtime/loop/loop.hpp"
#include "runtime/net/link.hpp"
#include "runtime/store/disk.hpp"

namespace heddle {

/// One simulated manager's term, which stands between it and its disk and peers as etcd and a
/// paused process would.
class Seat : public std::enable_shared_from_this<Seat> {
 public:
  /// What the manager believes.
  bool is_held() const { return is_held_; }

  std::shared_ptr<Disk> guard(std::shared_ptr<Disk> disk);
  std::shared_ptr<Link> guard(std::shared_ptr<Link> link);

  /// Its links carry nothing, and its disk takes nothing ever again.
  void pause() { is_paused_ = is_lost_ = true; }
  /// Its links deliver what they held back.
  void wake();

 private:
  class GuardedDisk;
  class GuardedLink;

  void when_awake(Loop::Task task);

  bool is_held_ = true;
  bool is_lost_ = false;
  bool is_paused_ = false;
  std::deque<Loop::Task> held_back_;
};

}  // namespace heddle
