#include "actors/queue/reload.hpp"

#include <fmt/format.h>

#include "actors/queue/state/capacities.hpp"
#include "protocol/model/causes.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

void check_may_go(const Queue& queue, bool removed) {
  if (queue.applications == 0) return;
  throw make_error("queue_in_use", queue.path(), removed, queue.applications);
}

void check_queue(const Ledger& ledger, const Queue& queue, const QueueTree& tree,
                 const Config& next) {
  const auto id = tree.at_path(queue.path());
  const auto* after = id ? &tree[*id] : nullptr;
  if (after == nullptr) {
    check_may_go(queue, /*removed=*/true);
  } else if (queue.is_leaf() && !after->is_leaf()) {
    check_may_go(queue, /*removed=*/false);
  }
  ledger.rules().check_reload(ledger, queue, after, next);
}

/// The file alone cannot show this, since a parent with no state in it stays stopped.
void check_may_run(const QueueTree& tree, const Queue& queue) {
  const auto& parent = tree[queue.parent];
  if (queue.config->state != QueueState::running || !parent.stopped) return;
  throw make_error("parent_stopped", queue.path(), parent.path());
}

void check_labels_may_end(const Ledger& ledger) {
  for (const auto& node : ledger.nodes()) {
    if (!node.counted || node.partition == unlabelled) continue;
    throw make_error("labels_off", ledger.partitions()[node.partition].label, node.name());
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
  if (&rules_of(next) != &ledger.rules()) {
    throw make_error("rules_change");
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
