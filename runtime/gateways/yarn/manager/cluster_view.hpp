#pragma once

#include <map>
#include <memory>
#include <span>

#include "protocol/model/config.hpp"
#include "protocol/model/host_names.hpp"
#include "protocol/wire/wire.hpp"
#include "protocol/yarn/records.pb.h"
#include "runtime/gateways/yarn/manager/policy.hpp"

namespace heddle::yarn {

/// The nodes and queues at one moment, with what masters ask about them worked out once.
class ClusterView {
 public:
  ClusterView(wire::ClusterStatus status, std::shared_ptr<const Config> config,
              const Policy& policy);
  ClusterView(const ClusterView&) = delete;
  ClusterView& operator=(const ClusterView&) = delete;

  const Config& config() const { return *config_; }
  const std::vector<NodeStatus>& nodes() const { return status_.nodes; }
  std::int32_t live_nodes() const { return live_nodes_; }
  /// Those that a master means by a host. On loopback they all have the same one.
  /// `list` is as for `HostNames::find`.
  std::span<const NodeStatus* const> nodes_at(const std::string& host,
                                              const HostNames& list = {}) const;
  /// Differs between views whose hosts or racks do.
  std::size_t hosts_hash() const { return hosts_hash_; }
  /// Null if there is none.
  const QueueStatus* queue(const std::string& path) const;

  /// The most of each kind that one container can have.
  const pb::Resource& largest() const { return largest_; }
  pb::Resource headroom(const std::string& path) const;
  const std::vector<pb::ResourceType>& types() const { return types_; }

 private:
  wire::ClusterStatus status_;
  std::shared_ptr<const Config> config_;
  std::map<std::string, std::vector<const NodeStatus*>> by_host_;
  HostNames hosts_;
  std::size_t hosts_hash_ = 0;
  std::map<std::string, const QueueStatus*> queues_;
  std::int32_t live_nodes_ = 0;
  pb::Resource largest_;
  std::vector<pb::ResourceType> types_;
};

/// As YARN writes it, with a slash in front.
std::string rack_of(const NodeStatus& node);

}  // namespace heddle::yarn
