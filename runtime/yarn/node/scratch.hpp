#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "protocol/attempt.hpp"
#include "runtime/loop/loop.hpp"

namespace heddle::yarn {

/// Where a node's containers keep their files. Each makes its own folder there, as its own user,
/// and the agent removes that once the container has ended, even if it was away at the time.
class Scratch {
 public:
  using IsRunning = std::function<bool(const AttemptKey&)>;

  /// It has a folder under `parent`, whose name is kept in the file `memo`.
  Scratch(Loop& loop, std::filesystem::path parent, std::filesystem::path memo,
          IsRunning is_running);

  /// One that does not exist yet.
  std::filesystem::path folder_for(const AttemptKey& key);
  void sweep_soon();

 private:
  using Names = std::vector<std::string>;

  bool has_root() const;
  void make_root();
  void sweep();
  void remove(Names names);
  Loop::Task if_alive(Loop::Task task) const;

  Loop& loop_;
  std::filesystem::path parent_;
  std::filesystem::path memo_;
  IsRunning is_running_;
  std::filesystem::path root_;
  Loop::Timer next_sweep_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle::yarn
