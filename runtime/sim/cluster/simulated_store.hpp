#pragma once

#include <map>
#include <string>
#include <utility>

#include "heddle/error.hpp"
#include "runtime/base/loop/virtual_loop.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

/// A disk that outlives managers, and can be slow or fail.
class SimulatedStore final : public KeyValueStore {
 public:
  explicit SimulatedStore(VirtualLoop& loop) : loop_{loop} {}

  void read(const std::function<void(const Frame&)>& take) override {
    land();
    for (const auto& [key, value] : values_) take(value);
  }

  void write(const Batch& batch) override {
    land();
    loop_.stall(latency_);
    if (failing_) throw Error{"the manager cannot use its store (the disk is full)"};
    in_flight_ = batch;
    safe_at_ = loop_.now() + latency_ / 2;
  }

  void set_failing(bool failing) { failing_ = failing; }
  void set_latency(Loop::Clock::duration latency) { latency_ = latency; }

  /// Its manager has died. A write that is half done survives, and one that is not is lost.
  void cut_short() {
    if (loop_.now() < safe_at_) in_flight_ = {};
  }

 private:
  void land() {
    const auto batch = std::exchange(in_flight_, {});
    safe_at_ = {};
    for (const auto& [first, last] : batch.erasures()) {
      values_.erase(values_.lower_bound(first), values_.upper_bound(last));
    }
    for (const auto& [key, value] : batch.values()) values_[key] = value;
  }

  VirtualLoop& loop_;
  std::map<std::string, Frame> values_;
  Batch in_flight_;
  Loop::Clock::time_point safe_at_;
  bool failing_ = false;
  Loop::Clock::duration latency_{0};
};

}  // namespace heddle
