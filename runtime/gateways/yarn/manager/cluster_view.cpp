#include "runtime/gateways/yarn/manager/cluster_view.hpp"

#include <boost/container_hash/hash.hpp>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"

namespace heddle::yarn {

ClusterView::ClusterView(wire::ClusterStatus status, std::shared_ptr<const Config> config,
                         const Policy& policy)
    : status_{std::move(status)}, config_{std::move(config)} {
  Amounts most;
  for (const auto& node : status_.nodes) {
    const auto host = policy.host_of(node.name, node.address);
    by_host_[node.name].push_back(&node);
    if (host != node.name) by_host_[host].push_back(&node);
    hosts_.add(node.name);
    hosts_.add(host);
    for (const auto* name : {&node.name, &host, &node.rack})
      boost::hash_combine(hosts_hash_, *name);
    if (node.state == NodeState::lost) continue;
    ++live_nodes_;
    for (const auto& [name, amount] : node.total) most[name] = std::max(most[name], amount);
  }
  // With no nodes a job waits for them, rather than hear that it is too large.
  if (live_nodes_ == 0) most = {{kind::memory, limits::amount}, {kind::cpus, limits::amount}};
  for (const auto& [name, allowed] : config_->maximum_allocation) {
    if (most.contains(name)) most[name] = std::min(most[name], allowed);
  }
  largest_ = to_resource(most);

  for (const auto& queue : status_.queues) queues_[queue.path] = &queue;
  types_ = {resource_type(kind::memory), resource_type(kind::cpus)};
  for (const auto& type : extra_types(status_.nodes))
    types_.push_back(resource_type(canonical_kind(type)));
}

std::span<const NodeStatus* const> ClusterView::nodes_at(const std::string& host,
                                                         const HostNames& list) const {
  if (const auto meant = hosts_.find(host, list)) return by_host_.at(*meant);
  // A node's name and its address are no choice between two.
  const auto candidates = hosts_.candidates(host);
  if (candidates.size() != 2 || by_host_.at(candidates[0]) != by_host_.at(candidates[1])) return {};
  return by_host_.at(candidates[0]);
}

const QueueStatus* ClusterView::queue(const std::string& path) const {
  const auto found = queues_.find(path);
  return found == queues_.end() ? nullptr : found->second;
}

pb::Resource ClusterView::headroom(const std::string& path) const {
  Amounts left;
  if (const auto* status = queue(path)) {
    for (const auto& [name, most] : status->maximum)
      left[name] = std::max(most - amount_of(status->used, name), 0.0);
  }
  return to_resource(left);
}

std::string rack_of(const NodeStatus& node) { return '/' + node.rack; }

}  // namespace heddle::yarn
