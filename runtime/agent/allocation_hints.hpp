#pragma once

#include <functional>
#include <memory>
#include <set>

#include "protocol/wire/wire.hpp"
#include "runtime/agent/inventory.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle {

/// Keeps the manager told which free devices a plugin would choose, for each size of request.
/// The root decides within a turn, and so cannot wait to ask.
class AllocationHints : public std::enable_shared_from_this<AllocationHints> {
 public:
  using OffLoop = std::function<void(Loop::Task work, Loop::Task done)>;

  AllocationHints(OffLoop off_loop, Inventory inventory,
                  std::function<void(wire::DeviceAdvice)> tell)
      : off_loop_{std::move(off_loop)}, inventory_{std::move(inventory)}, tell_{std::move(tell)} {}

  void on_report(const wire::DeviceReport& report);
  const wire::DeviceAdvice& latest() const { return latest_; }

 private:
  void ask();

  OffLoop off_loop_;
  Inventory inventory_;
  std::function<void(wire::DeviceAdvice)> tell_;
  std::set<std::string> free_;
  wire::DeviceAdvice latest_{.type = inventory_.registration.type};
  bool asking_ = false;
  bool outdated_ = false;
};

}  // namespace heddle
