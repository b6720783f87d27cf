#include "actors/queue/explain/waiting.hpp"

#include <fmt/core.h>

#include "actors/queue/allocate/blocked_headroom.hpp"
#include "actors/queue/gang/gang_placer.hpp"
#include "actors/queue/preempt/balance.hpp"
#include "actors/queue/rules/heddle/preemptor_search.hpp"
#include "actors/queue/rules/heddle/victims.hpp"
#include "actors/queue/rules/yarn/ideal_shares.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

using Kind = Reason::Kind;

std::string span_until(TimePoint moment, TimePoint now) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(std::max(moment, now) - now));
}

std::string names_of(const Ledger& ledger, const std::vector<NodeId>& nodes) {
  std::set<std::string> names;
  for (const auto id : nodes) names.insert(ledger.node(id).name());
  return enumerate(std::vector(names.begin(), names.end()), "and");
}

std::string tasks(std::int64_t count) {
  return fmt::format("{} task{}", count, count == 1 ? "" : "s");
}

/// "job 3", or "jobs 3 and 4".
std::string jobs_named(const std::set<AppId>& jobs) {
  std::vector<std::string> ids;
  ids.reserve(jobs.size());
  for (const auto id : jobs) ids.push_back(std::to_string(id));
  return fmt::format("job{} {}", ids.size() == 1 ? "" : "s", enumerate(ids, "and"));
}

/// Whether one round of YARN's may take less than a whole unit of some kind that `size` has.
bool is_beyond_rounds(const Ledger& ledger, PartitionId partition, const Resource& size) {
  return !ledger.calculator().fits(min_each(size, Resource::filled(1)),
                                   budget_in(ledger, partition));
}

Reason explain_gang_limit(const Leaf& leaf, const SchedulerApp& app, const GangPlacer& placer) {
  const auto& ledger = leaf.ledger();
  const auto& kinds = ledger.kinds();
  const auto& [job, id, partition, number, size] = placer.charge();
  const auto whole = size * app.demands.front().wanted();
  const auto& path = ledger.queues()[id].path();
  if (placer.limit() == GangPlacer::Limit::user) {
    const User& user = *app.user;
    return {
        Kind::user_limit,
        fmt::format("User {} holds {} in queue {}, and its limit leaves no room for a gang of {}",
                    printable(user.name), kinds.describe(user.usage[partition].used), path,
                    kinds.describe(whole))};
  }
  const auto left = room_under_maxima(ledger, id, partition);
  const auto lack = shortfall(whole, left);
  Lane lane = kinds.size() - 1;
  while (lack[lane] == 0) --lane;
  return {Kind::queue_maximum,
          fmt::format("The gang needs {}, and the maximum of queue {} or one above it leaves {}; "
                      "what comes free is kept for it",
                      kinds.describe(lane, whole[lane]), path,
                      kinds.describe(lane, std::max<std::int64_t>(left[lane], 0)))};
}

std::string describe_wait(const Ledger& ledger, const SchedulerApp& app, const GangPlacer& placer,
                          TimePoint now) {
  const auto* hold = ledger.gang_hold();
  if (hold != nullptr && hold->charge.app == app.id) {
    return fmt::format("It holds room on {}, and starts when that is free{}",
                       names_of(ledger, hold->nodes), by_time_limits(hold->ready, now));
  }
  if (hold != nullptr) {
    return fmt::format("One gang at a time may hold room, and job {} does until it starts{}",
                       hold->charge.app, by_time_limits(hold->ready, now));
  }
  const auto forecast = placer.forecast();
  const auto known = forecast && forecast->certain && forecast->ready > now;
  return "When its turn comes, it holds room as that comes free" +
         (known ? fmt::format("; by time limits, there is enough in {}",
                              span_until(forecast->ready, now))
                : "");
}

}  // namespace

std::string by_time_limits(TimePoint moment, TimePoint now) {
  if (moment == never) return {};
  return fmt::format("; by time limits, that is in {} at the latest", span_until(moment, now));
}

std::vector<Reason> explain_gang(const Leaf& leaf, const SchedulerApp& app, TimePoint now) {
  const auto& ledger = leaf.ledger();
  const auto& demand = app.demands.front();
  const auto need = need_of(app, demand);
  if (const auto why = why_gang_never_fits(ledger, leaf.id(), need, app.user->name))
    return {
        {Kind::never_fits, fmt::format("The gang {}; it waits for more nodes or a reload", *why)}};
  const auto open = open_partitions(ledger, need);
  if (open.empty()) {
    return {
        {Kind::gang, fmt::format("Its {} start together, and too few nodes and devices are in "
                                 "service for that; `heddle nodes` and `heddle devices` show them",
                                 tasks(need.count))}};
  }

  const auto* nomination = ledger.nomination(app.id);
  const auto partition = open.contains(need.partition) ? need.partition : *open.begin();
  const GangPlacer placer{leaf, app, demand, nomination ? nomination->charge.partition : partition,
                          now};
  if (placer.limit() != GangPlacer::Limit::none) return {explain_gang_limit(leaf, app, placer)};
  std::int64_t fitting = 0;
  for (const auto& fit : placer.nodes_with_room()) fitting += fit.members;
  if (fitting >= need.count) {
    return {{Kind::behind_others,
             "The gang fits, and starts when an offer gets past those ahead of it"}};
  }
  return {{Kind::gang, fmt::format("Its {} of {} each start together, and there is room for {}. {}",
                                   tasks(need.count), ledger.kinds().describe(need.size), fitting,
                                   describe_wait(ledger, app, placer, now))}};
}

std::optional<Reason> explain_promise(const Ledger& ledger, AppId app, TimePoint now) {
  const auto* promise = ledger.nomination(app);
  if (promise == nullptr || !promise->is_promise()) return std::nullopt;
  const std::set<NodeId> nodes{promise->nodes.begin(), promise->nodes.end()};
  std::set<AppId> losers;
  std::int64_t victims = 0;
  auto due = now;
  for (const auto& [serial, node] : ledger.marked()) {
    const auto& allocation = *ledger.find({node, serial});
    if (allocation.mark->beneficiary != app && !nodes.contains(node)) continue;
    losers.insert(allocation.app);
    ++victims;
    due = std::max(due, allocation.mark->due);
  }

  auto message =
      fmt::format("Has been promised room for {} on {}, as {}", tasks(std::ssize(promise->nodes)),
                  names_of(ledger, promise->nodes),
                  promise->kind == Nomination::Kind::priority ? "it has the higher priority"
                                                              : "its queue is below its guarantee");
  if (victims > 0) {
    message += fmt::format("; {} of {} will be preempted within {}", tasks(victims),
                           jobs_named(losers), span_until(due, now));
  }
  return Reason{Kind::reserved, std::move(message)};
}

Reason explain_kept(const Ledger& ledger, const SchedulerNode& node, AppId app, TimePoint now) {
  const auto opening = fmt::format("It would fit on {}, but that room is", node.name());
  const auto promised = std::ranges::find_if(
      node.nominated, [&](const NominatedSlot& each) { return each.promised && each.app != app; });
  if (promised != node.nominated.end()) {
    return {Kind::reserved, fmt::format("{} promised to job {}, which is preempting others for it",
                                        opening, promised->app)};
  }

  const bool held = !std::ranges::all_of(node.nominated, &NominatedSlot::promised);
  auto needed = held ? ledger.gang_hold()->ready : never;
  std::string message = opening + " promised to this job's other tasks";
  if (node.reservation) {
    needed = EndTimeEstimate::certain(ledger).room_for_reservation(node);
    message = fmt::format("{} held for job {}, which needs {}", opening, node.reservation->app,
                          ledger.kinds().describe(node.reservation->size));
  } else if (held) {
    message =
        fmt::format("{} held for job {}, a gang of {}", opening, ledger.gang_hold()->charge.app,
                    tasks(std::ssize(ledger.gang_hold()->nodes)));
  }
  if (needed != never && ledger.rules().backfills) {
    const auto longest = std::chrono::floor<std::chrono::seconds>(std::max(needed, now) - now -
                                                                  2 * ledger.config().kill_grace);
    if (longest.count() > 0) {
      message += fmt::format("; with a --time under {} it could run there until then",
                             format_duration(longest));
    }
  }
  return {Kind::reserved, std::move(message)};
}

std::optional<Reason> explain_long_work(const Leaf& leaf, const SchedulerApp& app, TimePoint now) {
  const auto& ledger = leaf.ledger();
  const auto plan = plan_but_for_long_work(leaf, app, now);
  if (!plan) return std::nullopt;
  std::set<AppId> spared;
  for (const auto id : plan->victims) {
    if (const auto& allocation = *ledger.find(id); is_long_work(ledger, allocation, now))
      spared.insert(allocation.app);
  }
  if (spared.empty()) return std::nullopt;
  const auto grounds =
      plan->nomination == Nomination::Kind::priority
          ? "It has the higher priority"
          : fmt::format("Queue {} is below its guarantee", ledger.queues()[leaf.id()].path());
  return Reason{
      Kind::no_room,
      fmt::format("{}, but the tasks of {} in its way have run for {} minutes or more. Such tasks "
                  "are preempted only if their job has --preemptible, --signal or --grace, or an "
                  "admin sets preemption.enabled = true",
                  grounds, jobs_named(spared), limits::long_work.count())};
}

std::optional<Reason> explain_no_preemption(const Leaf& leaf, const SchedulerApp& app,
                                            const Demand& demand) {
  const auto& ledger = leaf.ledger();
  if (!is_entitled(leaf, app, demand)) return std::nullopt;
  const Balance balance{ledger, demand.partition};
  const auto& queues = ledger.queues();
  const auto borrower = std::ranges::find_if(queues.top_down(), [&](QueueId id) {
    return queues[id].is_leaf() && id != leaf.id() &&
           !min_each(ledger.share(id, demand.partition).running(), demand.size).is_zero() &&
           !balance.is_within_guarantee(id, demand.size);
  });
  if (borrower == queues.top_down().end()) return std::nullopt;

  const auto* cause =
      "no task can be preempted that makes room for it and leaves its own queue its guarantee";
  if (!ledger.config().preemption.enabled) {
    cause = "preemption is off";
  } else if (!queues[*borrower].config->preemptible) {
    cause = "that queue is exempt from preemption";
  } else if (ledger.rules().preempts_in_rounds &&
             is_beyond_rounds(ledger, demand.partition, demand.size)) {
    cause =
        "one of YARN's rounds may take less than one of a resource that it needs; an admin can "
        "raise total_preemption_per_round";
  } else if (ledger.rules().preempts_in_rounds) {
    cause = "YARN's rounds of preemption take back only a part at a time";
  }
  return Reason{Kind::no_room,
                fmt::format("Queue {} is below its guarantee while {} borrows, but {}",
                            queues[leaf.id()].path(), queues[*borrower].path(), cause)};
}

}  // namespace heddle
