#pragma once

#include <filesystem>
#include <string>

#include "runtime/base/posix/descriptor.hpp"

namespace heddle::keeper {

/// Set for every task, to its keeper's `StateLock::id`.
inline constexpr const char* keeper_variable = "HEDDLE_KEEPER";

/// The right to keep a state folder: a lock on STATE/keeper.pid. A keeper's shepherds share it, so
/// if the keeper dies, the next gets the lock only when they have ended their tasks.
class StateLock {
 public:
  /// Waits for the lock, and then kills whatever outlived both a keeper and its shepherd.
  /// Throws `Error`.
  explicit StateLock(const std::filesystem::path& state);

  /// The same for each keeper of this folder, and for no other on the node, not even a copy's.
  const std::string& id() const { return id_; }
  int descriptor() const { return lock_.get(); }
  /// Whether the folder has been deleted, so that no agent can ever find this keeper.
  bool is_void() const;
  /// Records that no task is left, which spares the next keeper the search.
  void end_cleanly() const;

 private:
  bool kill_strays() const;

  Descriptor lock_;
  std::string id_;
};

}  // namespace heddle::keeper
