#include "actors/queue/reload.hpp"

#include <fmt/format.h>

#include "actors/queue/state/capacities.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

void check_may_go(const Ledger& ledger, const Queue& queue, bool stopped, std::string_view fate) {
  if (queue.applications > 0) {
    throw Error{
        fmt::format("queue {} cannot {} while it has {} unfinished job{}; stop it and let "
                    "them end first",
                    queue.path(), fate, queue.applications, queue.applications == 1 ? "" : "s")};
  }
  if (ledger.follows_yarn() && !stopped) {
    throw Error{
        fmt::format("queue {} cannot {} while it is running; set "
                    "yarn.scheduler.capacity.{}.state to STOPPED",
                    queue.path(), fate, queue.path())};
  }
}

void check_queue(const Ledger& ledger, const Queue& queue, const QueueTree& tree,
                 const Config& next) {
  const auto id = tree.at_path(queue.path());
  if (!id) {
    check_may_go(ledger, queue, queue.stopped || next.stopped_elsewhere.contains(queue.path()),
                 "be removed");
    return;
  }
  const auto& after = tree[*id];
  if (queue.is_leaf() && !after.is_leaf()) {
    check_may_go(ledger, queue, queue.stopped || after.stopped, "get children");
  }
  if (!ledger.follows_yarn() || !queue.is_leaf() || !after.is_leaf()) return;

  const auto maximum = ledger.kinds().bound(after.config->maximum_allocation, Resource::unlimited);
  for (Lane lane = 0; lane < ledger.kinds().size(); ++lane) {
    if (maximum[lane] >= queue.maximum_allocation[lane]) continue;
    throw Error{
        fmt::format("the maximum allocation of queue {} cannot shrink to {} without a restart",
                    queue.path(), ledger.kinds().describe(lane, maximum[lane]))};
  }
}

/// The file alone cannot show this, since a parent with no state in it stays stopped.
void check_may_run(const QueueTree& tree, const Queue& queue) {
  const auto& parent = tree[queue.parent];
  if (queue.config->state != QueueState::running || !parent.stopped) return;
  throw Error{fmt::format("queue {} cannot be running while {} is stopped; set that to running too",
                          queue.path(), parent.path())};
}

void check_labels_may_end(const Ledger& ledger) {
  for (const auto& node : ledger.nodes()) {
    if (!node.counted || node.partition == unlabelled) continue;
    throw Error{fmt::format("node {} has the label {}, but {}", printable(node.name()),
                            quote(ledger.partitions()[node.partition].label), labels_are_off)};
  }
}

std::vector<std::string> stranded_work(const Ledger& ledger, const QueueTree& tree) {
  std::vector<std::string> warnings;
  for (const auto id : tree.top_down()) {
    const auto& queue = tree[id];
    for (PartitionId at = 0; queue.is_leaf() && at < queue.shares.size(); ++at) {
      const auto& label = ledger.partitions()[at].label;
      if (queue.shares[at].waiting == 0 || may_use_label(*queue.config, label)) continue;
      warnings.push_back(fmt::format(
          "queue {} may no longer use the label {}, so the tasks that wait for it cannot start",
          queue.path(), quote(label)));
    }
  }
  return warnings;
}

}  // namespace

std::vector<std::string> prepare_reload(const Ledger& ledger, Config& next) {
  const auto& running = ledger.config();
  if (next.rules != running.rules) {
    throw Error{"a reload cannot change between YARN's rules and Heddle's; restart the manager"};
  }
  auto tree = ledger.queues();
  tree.reshape(next.root);
  for (const auto id : ledger.queues().top_down()) {
    check_queue(ledger, ledger.queues()[id], tree, next);
  }
  for (const auto id : tree.top_down()) check_may_run(tree, tree[id]);
  if (!next.labels_enabled) check_labels_may_end(ledger);

  auto warnings = stranded_work(ledger, tree);
  const auto keep = [&](auto member, std::string_view name) {
    if (next.*member == running.*member) return;
    next.*member = running.*member;
    warnings.push_back(fmt::format("the change of {} takes effect at the next restart", name));
  };
  keep(&Config::dominant, "the resource calculator");
  keep(&Config::resource_kinds, "resource types");
  keep(&Config::minimum_allocation, "the minimum allocation");
  return warnings;
}

}  // namespace heddle
