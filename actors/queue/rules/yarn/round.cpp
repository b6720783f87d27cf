#include "actors/queue/rules/yarn/round.hpp"

#include <fmt/core.h>

#include "actors/queue/leaf.hpp"
#include "actors/queue/preempt/victims.hpp"
#include "actors/queue/rules/yarn/ideal_shares.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

struct Holdings {
  std::vector<NodeId> reserved;
  std::vector<RunningTask> running;  ///< The first to be picked first.
};

std::map<AppId, Holdings> holdings_in(const Ledger& ledger, PartitionId partition) {
  std::map<AppId, Holdings> by_app;
  for (NodeId id = 0; id < ledger.nodes().size(); ++id) {
    const auto& node = ledger.node(id);
    if (node.partition != partition) continue;
    if (node.reservation) by_app[node.reservation->app].reserved.push_back(id);
    for (const auto& allocation : node.allocations)
      by_app[allocation.app].running.push_back({id, &allocation});
  }
  for (auto& [app, holdings] : by_app) {
    std::ranges::sort(holdings.running, std::greater{}, [](const RunningTask& each) {
      return std::pair{each.allocation->run.priority, each.allocation->number};
    });
  }
  return by_app;
}

/// Collects what one leaf owes.
class Collector {
 public:
  Collector(const Ledger& ledger, QueueId leaf, PartitionId partition, Debts& debts,
            Selection& selection)
      : ledger_{ledger},
        leaf_{leaf},
        partition_{partition},
        owed_{debts.owed[leaf]},
        budget_{debts.budget},
        selection_{selection},
        balance_{ledger, partition} {}

  bool is_owed() const { return ledger_.calculator().any_positive(owed_); }

  void collect(AppId app, const Holdings& holdings) {
    if (const auto* hold = ledger_.nomination(app); hold && hold->charge.partition == partition_) {
      selection_.gang_hold = true;
      owed_ -= hold->whole();
    }
    for (const auto node : holdings.reserved) {
      if (!is_owed()) return;
      selection_.reservations.push_back(node);
      pick(ledger_.node(node).reservation->size);
    }
    if (ledger_.info(app).gang) return collect_gang(holdings.running);
    for (const auto& each : holdings.running) {
      if (each.allocation->run.master) {
        masters_.push_back(each);
      } else {
        pick(each);
      }
    }
  }

  /// Only those that have more than the masters' part of the queue.
  void collect_masters() {
    const auto& share = ledger_.share(leaf_, partition_);
    const auto allowed = scale(share.guarantee, share.master_fraction);
    Resource left;
    for (const auto& master : masters_) left += master.allocation->size();
    for (const auto& master : masters_) {
      if (ledger_.calculator().less(allowed, left) && pick(master))
        left -= master.allocation->size();
    }
  }

 private:
  bool pays(const Resource& size) const {
    if (ledger_.config().preemption.conservative_drf) return owes_every_kind();
    return ledger_.calculator().any_positive(min_each(size, owed_));
  }

  // The books have lanes for GPUs and FPGAs even where YARN's files declare neither.
  bool owes_every_kind() const {
    const auto owes = [this](std::string_view name) {
      const auto lane = ledger_.kinds().find(name).value_or(lane::end);
      return lane >= ledger_.calculator().lanes || owed_[lane] > 0;
    };
    return owes(kind::memory) && owes(kind::cpus) &&
           std::ranges::all_of(ledger_.config().resource_kinds, owes);
  }

  bool pick(const Resource& size) {
    if (!pays(size) || !ledger_.calculator().fits(size, budget_)) return false;
    owed_ -= size;
    budget_ -= size;
    return true;
  }

  bool pick(const RunningTask& task) {
    if (!pick(task.allocation->size())) return false;
    balance_.remove(leaf_, task.allocation->size());
    selection_.tasks.push_back(task.id());
    return true;
  }

  // It may overdraw the round's budget, or no large gang could ever be taken.
  void collect_gang(const std::vector<RunningTask>& members) {
    if (members.empty()) return;
    const auto& each = members.front().allocation->size();
    const auto whole = each * std::ssize(members);
    auto judged = each;
    for (auto lane = ledger_.calculator().lanes; lane < lane::end; ++lane) judged[lane] = 0;
    auto after = balance_;
    after.remove(leaf_, whole);
    if (!pays(whole) || !ledger_.calculator().any_positive(budget_) ||
        !after.keeps_guarantee(leaf_, judged)) {
      return;
    }
    balance_ = std::move(after);
    owed_ -= whole;
    budget_ -= whole;
    for (const auto& member : members) selection_.tasks.push_back(member.id());
  }

  const Ledger& ledger_;
  QueueId leaf_;
  PartitionId partition_;
  Resource owed_;
  Resource& budget_;
  Selection& selection_;
  Balance balance_;
  std::vector<RunningTask> masters_;
};

std::string reason_for(const Ledger& ledger, const std::set<QueueId>& creditors) {
  std::vector<std::string> paths;
  paths.reserve(creditors.size());
  for (const auto id : creditors) paths.push_back(ledger.queues()[id].path());
  if (paths.empty()) return "the scheduler, as its queue had more than its share";
  const bool one = paths.size() == 1;
  return fmt::format("queue{} {}, which had less than {}", one ? "" : "s", enumerate(paths, "and"),
                     one ? "its share" : "their shares");
}

}  // namespace

PendingDemand appetite_of(const Leaf& leaf) {
  PendingDemand appetite;
  for (const auto* app : leaf.app_order().all()) appetite.app_order.push_back(app->id);

  for (PartitionId id = 0; id < leaf.ledger().partitions().size(); ++id) {
    std::map<const User*, std::pair<Resource, Resource>> by_user;
    for (const auto* app : leaf.app_order().wanting()) {
      Resource pending;
      for (const auto& demand : app->demands) {
        if (demand.partition == id) pending += demand.size * demand.wanted();
      }
      auto reserved = std::as_const(app->reserved)[id];
      if (const auto* hold = leaf.ledger().nomination(app->id)) reserved += hold->whole();
      by_user[app->user].first += pending;
      by_user[app->user].second += max_each(pending - reserved, {});
    }

    auto& demand = appetite.demand.emplace_back();
    auto& net = appetite.net.emplace_back();
    const auto base = leaf.users().base_limit(id, false).value();
    for (const auto& [user, pending] : by_user) {
      const auto room = max_each(leaf.users().limit(base, *user) - user->usage[id].used, {});
      demand += min_each(room, pending.first);
      net += min_each(room, pending.second);
    }
  }
  return appetite;
}

Selection select_victims(const Ledger& ledger, std::span<const LeafReport> reports) {
  Selection selection;
  std::set<QueueId> creditors;
  for (PartitionId partition = 0; partition < ledger.partitions().size(); ++partition) {
    auto debts = debts_in(ledger, partition, reports);
    if (std::ranges::all_of(debts.owed, &Resource::is_zero)) continue;
    creditors.insert(debts.creditors.begin(), debts.creditors.end());
    auto holdings = holdings_in(ledger, partition);
    for (const auto& report : reports) {
      Collector collector{ledger, report.leaf, partition, debts, selection};
      const auto& app_order = report.appetite.app_order;
      for (auto app = app_order.rbegin(); app != app_order.rend() && collector.is_owed(); ++app)
        collector.collect(*app, holdings[*app]);
      collector.collect_masters();
    }
  }
  selection.reason = reason_for(ledger, creditors);
  return selection;
}

}  // namespace heddle
