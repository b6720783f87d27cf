#pragma once

#include <functional>

#include "runtime/manager/store/batch.hpp"

namespace heddle {

/// The format that this release writes: SQLite's `user_version`, etcd's `format`, and an export's.
inline constexpr int store_version = 2;

/// The seam between the manager and what outlasts it: values by key. Calls block, come one at a
/// time from any thread, and throw `Error`.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  /// Every value, in the order of the keys.
  virtual void read(const std::function<void(const Frame&)>& take) = 0;
  /// All of it or none. Once this has returned, no crash undoes it. After an `Error`, the next
  /// batch
  /// must include this one.
  virtual void write(const Batch& batch) = 0;
};

}  // namespace heddle
