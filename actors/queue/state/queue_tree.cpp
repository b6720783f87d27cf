#include "actors/queue/state/queue_tree.hpp"

namespace heddle {

void QueueTree::reshape(const QueueConfig& root) {
  for (auto& queue : queues_) queue.config = nullptr;
  top_down_.clear();
  by_name_.clear();
  place(root, root_queue, false);

  std::erase_if(by_path_, [&](const auto& entry) {
    if (queues_[entry.second].config) return false;
    queues_[entry.second] = {};
    vacant_.push_back(entry.second);
    return true;
  });
}

QueueId QueueTree::place(const QueueConfig& config, QueueId parent, bool stopping) {
  const auto [entry, is_new] = by_path_.try_emplace(config.path, queues_.size());
  if (is_new && vacant_.empty()) {
    queues_.emplace_back();
  } else if (is_new) {
    entry->second = vacant_.back();
    vacant_.pop_back();
  }
  const auto id = entry->second;
  top_down_.push_back(id);
  by_name_.emplace(config.name, id);

  auto& queue = queues_[id];
  queue.config = &config;
  queue.parent = parent;
  queue.children.clear();
  // A state that is left unsaid stays as it was, unless a queue above is being stopped.
  const bool was_stopped = is_new ? queues_[parent].stopped : queue.stopped;
  queue.stopped = stopping || (config.state ? config.state == QueueState::stopped : was_stopped);
  const bool stops_children = stopping || (queue.stopped && !was_stopped);

  for (const auto& child : config.children) {
    const auto child_id = place(child, id, stops_children);
    queues_[child_id].position = queues_[id].children.size();
    queues_[id].children.push_back(child_id);
  }
  return id;
}

std::optional<QueueId> QueueTree::at_path(std::string_view path) const {
  const auto found = by_path_.find(path);
  return found == by_path_.end() ? std::nullopt : std::optional{found->second};
}

std::vector<QueueId> QueueTree::named(std::string_view name) const {
  if (const auto id = at_path(name)) return {*id};
  std::vector<QueueId> ids;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    ids.push_back(entry->second);
  }
  return ids;
}

}  // namespace heddle
