#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "protocol/model/config.hpp"

// What holds where a file is silent. Both readers start from these, and the writer omits them.
namespace heddle::config {

/// A cluster with no queues yet.
Config default_cluster(Rules rules);
QueueConfig default_root(const Config& cluster);
QueueConfig default_child(const QueueConfig& parent, std::string_view name, Rules rules);

/// For a label that `queue` has some key for.
PartitionConfig default_partition(const QueueConfig& queue, Rules rules);

/// These two depend on the queue's own settings, so they come after those.
std::string inherited_label(const QueueConfig& parent, const QueueConfig& queue);
Maximum inherited_absolute_maximum(const QueueConfig& parent, std::string_view label);

/// Follows a long `grace`, so that raising that alone is no error.
std::chrono::milliseconds default_maximum_grace(std::chrono::milliseconds grace);

inline bool is_root(const QueueConfig& queue) { return queue.path == "root"; }

/// Stops a reader before inheritance can turn a small file into a huge tree.
class TreeBudget {
 public:
  /// Throws `Error` if a name that the queue has or inherits is unusable, or the tree is past a
  /// limit.
  void admit(const QueueConfig& queue);

 private:
  std::size_t queues_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace heddle::config
