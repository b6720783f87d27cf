#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/loop/log.hpp"
#include "runtime/base/loop/loop.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

/// Groups changes into commits: all that happens during one write goes into the next. A write that
/// fails is tried again until it succeeds, so the disk always holds some past moment, whole.
class Journal {
 public:
  using Refused = std::function<void(const std::string& fault)>;

  Journal(Loop& loop, std::shared_ptr<KeyValueStore> backend, Log log)
      : loop_{loop}, backend_{std::move(backend)}, log_{std::move(log)} {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  void put(std::string key, Frame value);
  void erase(Batch::Range keys);

  /// Calls `then` once every change so far is on disk, in the order of these calls. If a write
  /// fails first and there is a `refused`, calls that instead.
  void when_committed(Loop::Task then, Refused refused);
  /// Writes at once and blocks, for a manager that has yet to serve. Throws `Error`.
  void commit_now();

  /// Why the last write failed, if it did.
  const std::optional<std::string>& fault() const { return fault_; }

 private:
  struct Waiter {
    Loop::Task then;
    Refused refused;
  };
  struct Commit {
    Batch batch;
    std::optional<std::string> fault;
  };

  void plan_write();
  void write();
  void on_written(Commit commit);
  void on_failed(Commit commit);

  Loop& loop_;
  std::shared_ptr<KeyValueStore> backend_;
  Log log_;
  Batch next_;
  bool writing_ = false;
  std::vector<Waiter> awaiting_this_;
  std::vector<Waiter> awaiting_next_;
  std::optional<std::string> fault_;
  Loop::Timer next_write_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle
