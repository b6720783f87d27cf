#include "actors/queue/rules/yarn/round.hpp"

#include <fmt/core.h>

#include "actors/queue/preempt/balance.hpp"
#include "actors/queue/rules/yarn/ideal_shares.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

/// What one round takes.
struct Selection {
  std::vector<NodeId> reservations;  ///< Dropped at once.
  bool gang_hold = false;            ///< Likewise.
  std::vector<GrantId> tasks;        ///< Warned, or killed if that was long enough ago.
  std::string reason;
};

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
      return std::pair{each->run.priority, each->number};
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
      if (each->run.master) {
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
    for (const auto& master : masters_) left += master->size();
    for (const auto& master : masters_) {
      if (ledger_.calculator().less(allowed, left) && pick(master)) left -= master->size();
    }
  }

 private:
  bool pays(const Resource& size) const {
    if (ledger_.config().preemption.conservative_drf) return owes_every_kind();
    return ledger_.calculator().any_positive(min_each(size, owed_));
  }

  // Resources have lanes for GPUs and FPGAs even where YARN's files declare neither.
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
    if (!pick(task->size())) return false;
    balance_.remove(leaf_, task->size());
    selection_.tasks.push_back(task.id());
    return true;
  }

  // It may overdraw the round's budget, or no large gang could ever be taken.
  void collect_gang(const std::vector<RunningTask>& members) {
    if (members.empty()) return;
    const auto& each = members.front()->size();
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

PendingDemand pending_in(const Leaf& leaf, PartitionId id) {
  std::map<const User*, PendingDemand> by_user;
  for (const auto* app : leaf.app_order().wanting()) {
    Resource pending;
    for (const auto& demand : app->demands) {
      if (demand.partition == id) pending += demand.size * demand.wanted();
    }
    auto reserved = std::as_const(app->reserved)[id];
    if (const auto* hold = leaf.ledger().nomination(app->id)) reserved += hold->whole();
    by_user[app->user].demand += pending;
    by_user[app->user].net += max_each(pending - reserved, {});
  }

  PendingDemand sum{leaf.id()};
  for (const auto& [user, pending] : by_user) {
    const auto room = max_each(*leaf.users().limit(*user, id, false) - user->usage[id].used, {});
    sum.demand += min_each(room, pending.demand);
    sum.net += min_each(room, pending.net);
  }
  return sum;
}

Selection select_victims(const Ledger& ledger, const Leaves& leaves) {
  Selection selection;
  std::set<QueueId> creditors;
  for (PartitionId partition = 0; partition < ledger.partitions().size(); ++partition) {
    std::vector<PendingDemand> demands;
    for (const auto& leaf : leaves) {
      if (leaf) demands.push_back(pending_in(*leaf, partition));
    }
    auto debts = debts_in(ledger, partition, demands);
    if (std::ranges::all_of(debts.owed, &Resource::is_zero)) continue;
    creditors.insert(debts.creditors.begin(), debts.creditors.end());
    auto holdings = holdings_in(ledger, partition);
    for (const auto& each : demands) {
      Collector collector{ledger, each.leaf, partition, debts, selection};
      std::vector<AppId> apps;
      for (const auto* app : leaves[each.leaf]->app_order().all()) apps.push_back(app->id);
      for (; !apps.empty() && collector.is_owed(); apps.pop_back())
        collector.collect(apps.back(), holdings[apps.back()]);
      collector.collect_masters();
    }
  }
  selection.reason = reason_for(ledger, creditors);
  return selection;
}

}  // namespace

bool ProportionalPreemption::has_use_for_round() const {
  const auto is_used = [](const Share& share) { return !share.used.is_zero(); };
  return ledger.config().preemption.enabled &&
         (has_notices() || std::ranges::any_of(ledger.queues()[root_queue].shares, is_used));
}

void ProportionalPreemption::hold_round(TimePoint now) {
  if (!has_use_for_round()) return;
  const auto selection = select_victims(ledger, leaves);
  for (const auto node : selection.reservations) committer.revoke_reservation(node);
  if (selection.gang_hold) nominations.drop(ledger.gang_hold()->charge.app);
  for (const auto id : selection.tasks) {
    if (const auto* notice = notice_of(id); notice == nullptr) {
      warn(id, false, selection.reason, now);
    } else if (notice->due <= now) {
      evict(id, selection.reason);
    }
  }
  spare([now](const Allocation&, const Notice& notice) {
    return now - notice.at > 2 * (notice.due - notice.at);
  });
  announce();
}

}  // namespace heddle
