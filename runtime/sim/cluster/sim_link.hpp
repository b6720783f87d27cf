#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "runtime/base/loop/loop.hpp"
#include "runtime/base/net/link.hpp"

namespace heddle {

/// The simulated network between one machine and the manager.
class SimLink {
 public:
  using Tap = std::function<void(const Frame&)>;

  /// `tap` sees each frame that reaches a far end.
  SimLink(Loop& loop, Tap tap) : loop_{loop}, tap_{std::move(tap)} {}

  /// The near and the far end of a new connection.
  std::pair<std::shared_ptr<Link>, std::shared_ptr<Link>> connect();

  bool is_cut() const { return cut_; }
  /// A cut holds frames back. As with TCP, connections outlive it if it is short.
  void set_cut(bool cut);
  /// For frames that are sent from now on. They stay in order.
  void set_delay(Loop::Clock::duration delay) { *delay_ = delay; }

 private:
  class End;

  Loop& loop_;
  Tap tap_;
  std::shared_ptr<Loop::Clock::duration> delay_ = std::make_shared<Loop::Clock::duration>();
  bool cut_ = false;
  std::vector<std::weak_ptr<End>> ends_;
};

}  // namespace heddle
