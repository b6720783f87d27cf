#include "runtime/gateways/yarn/manager/cluster_reports.hpp"

#include "protocol/model/allocation.hpp"
#include "protocol/model/amounts.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"

namespace heddle::yarn {
namespace {

float ratio(double part, double whole) { return whole > 0 ? static_cast<float>(part / whole) : 0; }

// For a moment during a reload, the configuration and the survey may have different queues.
QueueStatus status_of(const ClusterView& view, const QueueConfig& queue) {
  const auto* status = view.queue(queue.path);
  return status == nullptr ? QueueStatus{} : *status;
}

class QueueReporter {
 public:
  QueueReporter(const ClusterView& view, const pb::QueueQuestion& question,
                const pb::ApplicationReports& running)
      : view_{view}, question_{question} {
    for (const auto& report : running.reports()) running_.emplace(report.queue(), &report);
  }

  /// By its path, or else the first with that name.
  bool find(const QueueConfig& queue, const QueueStatus& above, pb::QueueAnswer& answer) const {
    if (queue.path == question_.name() || queue.name == question_.name()) {
      describe(queue, above, question_.with_children(), *answer.mutable_report());
      return true;
    }
    return std::ranges::any_of(queue.children, [&](const auto& child) {
      return find(child, status_of(view_, queue), answer);
    });
  }

 private:
  // YARN's capacities are shares of the parent's.
  void describe(const QueueConfig& queue, const QueueStatus& above, bool with_children,
                pb::QueueReport& report) const {
    const auto own = status_of(view_, queue);
    report.set_name(queue.name);
    report.set_path(queue.path);
    report.set_scheduler("CapacityScheduler");
    report.set_state(own.stopped ? pb::QueueReport::STOPPED : pb::QueueReport::RUNNING);
    report.set_capacity(ratio(own.guaranteed_percent, above.guaranteed_percent));
    report.set_maximum(ratio(own.maximum_percent, above.maximum_percent));
    report.set_used(0);
    for (const auto& [name, used] : own.used)
      report.set_used(std::max(report.used(), ratio(used, amount_of(own.guaranteed, name))));
    report.set_preemption_disabled(!view_.config().preemption.enabled || !queue.preemptible);
    if (queue.any_label) report.add_labels(std::string{anywhere});
    for (const auto& label : queue.accessible_labels) report.add_labels(label);

    const auto [first, last] = running_.equal_range(queue.path);
    for (auto each = first; each != last; ++each) *report.add_applications() = *each->second;
    if (!with_children) return;
    for (const auto& child : queue.children)
      describe(child, own, question_.recursive(), *report.add_children());
  }

  const ClusterView& view_;
  const pb::QueueQuestion& question_;
  std::multimap<std::string, const pb::ApplicationReport*> running_;
};

}  // namespace

pb::NodeReport node_report(const NodeStatus& node, const pb::NodeId& address) {
  using Report = pb::NodeReport;
  Report report;
  *report.mutable_id() = address;
  report.set_http_address(node.name + ":0");
  report.set_rack(rack_of(node));
  *report.mutable_used() = to_resource(node.used);
  *report.mutable_total() = to_resource(node.total);
  report.set_containers(static_cast<std::int32_t>(node.tasks));
  report.set_state(Report::RUNNING);
  if (node.state == NodeState::draining) report.set_state(Report::DECOMMISSIONING);
  if (node.state == NodeState::lost) report.set_state(Report::LOST);
  report.set_health(node.reason);
  if (!node.label.empty()) report.add_labels(node.label);
  return report;
}

pb::ClusterMetrics cluster_metrics(const ClusterView& view) {
  pb::ClusterMetrics metrics;
  auto& counts = *metrics.mutable_counts();
  counts.set_nodes(view.live_nodes());
  counts.set_active(view.live_nodes());
  counts.set_lost(static_cast<std::int32_t>(view.nodes().size()) - view.live_nodes());
  return metrics;
}

pb::Labels label_report(const ClusterView& view) {
  std::set<std::string> seen{""};
  pb::Labels report;
  for (const auto& node : view.nodes()) {
    if (!seen.insert(node.label).second) continue;
    auto& label = *report.add_labels();
    label.set_name(node.label);
    label.set_exclusive(!view.config().shared_labels.contains(node.label));
  }
  return report;
}

pb::QueueAnswer queue_answer(const ClusterView& view, const pb::QueueQuestion& question,
                             const pb::ApplicationReports& running) {
  pb::QueueAnswer answer;
  const auto& root = view.config().root;
  QueueReporter{view, question, running}.find(root, status_of(view, root), answer);
  return answer;
}

}  // namespace heddle::yarn
