#pragma once

#include "protocol/yarn/client.pb.h"
#include "runtime/gateways/yarn/manager/cluster_view.hpp"
#include "runtime/manager/store/job_record.hpp"

// A job that has a master, as YARN would tell of it.
namespace heddle::yarn {

pb::ApplicationReport application_report(const JobRecord& job);
bool matches(const pb::ApplicationFilter& filter, const pb::ApplicationReport& report);

/// One for each attempt of the master, in order.
pb::AttemptReports attempt_reports(const JobRecord& job);
/// Of a task that has been granted. Its node is left for the caller to fill in.
pb::ContainerReport container_report(const JobRecord& job, const AttemptRecord& task);

/// Spark tells from it whether the job or the node is to blame.
std::int32_t exit_status(const TaskStatus& ended);

// Nodes and queues, as YARN would tell of them.

pb::NodeReport node_report(const NodeStatus& node, const pb::NodeId& address);
pb::ClusterMetrics cluster_metrics(const ClusterView& view);
pb::Labels label_report(const ClusterView& view);

/// Has no report if there is no such queue. `running` are the applications that have not ended.
pb::QueueAnswer queue_answer(const ClusterView& view, const pb::QueueQuestion& question,
                             const pb::ApplicationReports& running);

}  // namespace heddle::yarn
