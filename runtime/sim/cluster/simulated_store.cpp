#include "runtime/sim/cluster/simulated_store.hpp"

#include "heddle/error.hpp"

namespace heddle {

void SimulatedStore::read(const std::function<void(const Frame&)>& take) {
  land();
  for (const auto& [key, value] : values_) take(value);
}

void SimulatedStore::write(const Batch& batch) {
  land();
  loop_.stall(latency_);
  if (failing_) throw Error{"the manager cannot use its store (the disk is full)"};
  in_flight_ = batch;
  safe_at_ = loop_.now() + latency_ / 2;
}

void SimulatedStore::cut_short() {
  if (loop_.now() < safe_at_) in_flight_ = {};
}

void SimulatedStore::land() {
  const auto batch = std::exchange(in_flight_, {});
  safe_at_ = {};
  for (const auto& [first, last] : batch.erasures()) {
    values_.erase(values_.lower_bound(first), values_.upper_bound(last));
  }
  for (const auto& [key, value] : batch.values()) values_[key] = value;
}

}  // namespace heddle
