#include "runtime/manager/attachments.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {

bool Attachments::attach(JobId job, const Reply& client) {
  owned_.hold({job, 0}, client, [this, job] { nodes_.erase(job); });
  const bool is_new = nodes_.try_emplace(job).second;
  keep_reminding();
  return is_new;
}

bool Attachments::note_node(JobId job, const std::string& node) {
  const auto attached = nodes_.find(job);
  if (attached != nodes_.end()) attached->second.insert(node);
  return attached != nodes_.end();
}

void Attachments::keep_reminding() {
  if (nodes_.empty() || next_reminder_.is_pending()) return;
  next_reminder_ = loop_.after(limits::attachment_time / 6, [this] {
    for (const auto& [job, nodes] : nodes_) {
      for (const auto& node : nodes) remind_(node, job);
    }
    keep_reminding();
  });
}

}  // namespace heddle
