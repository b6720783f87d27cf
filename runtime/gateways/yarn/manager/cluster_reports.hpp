#pragma once

#include "protocol/yarn/client.pb.h"
#include "runtime/gateways/yarn/manager/cluster_view.hpp"

// Nodes and queues, as YARN would tell of them.
namespace heddle::yarn {

pb::NodeReport node_report(const NodeStatus& node, const pb::NodeId& address);
pb::ClusterMetrics cluster_metrics(const ClusterView& view);
pb::Labels label_report(const ClusterView& view);

/// Has no report if there is no such queue. `running` are the applications that have not ended.
pb::QueueAnswer queue_answer(const ClusterView& view, const pb::QueueQuestion& question,
                             const pb::ApplicationReports& running);

}  // namespace heddle::yarn
