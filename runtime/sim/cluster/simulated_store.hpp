#pragma once

#include <map>
#include <string>

#include "runtime/base/loop/virtual_loop.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

/// A disk that outlives managers, and can be slow or fail.
class SimulatedStore final : public KeyValueStore {
 public:
  explicit SimulatedStore(VirtualLoop& loop) : loop_{loop} {}

  void read(const std::function<void(const Frame&)>& take) override;
  void write(const Batch& batch) override;

  void set_failing(bool failing) { failing_ = failing; }
  void set_latency(Loop::Clock::duration latency) { latency_ = latency; }
  /// Its manager has died. A write that is half done survives, and one that is not is lost.
  void cut_short();

 private:
  void land();

  VirtualLoop& loop_;
  std::map<std::string, Frame> values_;
  Batch in_flight_;
  Loop::Clock::time_point safe_at_;
  bool failing_ = false;
  Loop::Clock::duration latency_{0};
};

}  // namespace heddle
