#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "protocol/model/attempt.hpp"
#include "runtime/base/loop/loop.hpp"
#include "runtime/gateways/yarn/node/container_logs.hpp"

namespace heddle::yarn {

/// Where a node's containers keep their files. Each makes its own folder there, as its own user,
/// and the agent removes that once the container has ended, even if it was away at the time.
/// First it copies the container's logs.
class Scratch {
 public:
  using IsRunning = std::function<bool(const AttemptKey&)>;

  /// It has a folder under `parent`, and keeps the names of its folders in the agent's `state`.
  Scratch(Loop& loop, std::filesystem::path parent, const std::filesystem::path& state,
          IsRunning is_running);

  /// For the container to make.
  std::filesystem::path folder_for(const AttemptKey& key);
  void sweep_soon();
  wire::Output read_log(const AttemptKey& key, const std::string& file, std::uint64_t from) const;

 private:
  using Paths = std::vector<std::filesystem::path>;
  using Folders = std::map<AttemptKey, std::filesystem::path>;

  bool has_root() const;
  void make_root();
  void sweep();
  void forget(const Folders& ended);
  void list();
  void remove(Paths found);
  Loop::Task if_alive(Loop::Task task) const;

  Loop& loop_;
  std::filesystem::path parent_;
  std::filesystem::path memo_;
  /// Has a link to each of `folders_`. A folder's name proves nothing, since any user can make one.
  std::filesystem::path links_;
  ContainerLogs logs_;
  Folders folders_;  ///< Of the containers whose logs are yet to be copied.
  std::set<AttemptKey> copying_;
  IsRunning is_running_;
  std::filesystem::path root_;
  Loop::Timer next_sweep_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace heddle::yarn
