#include "actors/queue/explain/explain.hpp"

#include <fmt/format.h>

#include "actors/queue/admit/time_limits.hpp"
#include "actors/queue/explain/explain_users.hpp"
#include "actors/queue/explain/findings.hpp"
#include "actors/queue/explain/waiting.hpp"
#include "actors/queue/state/room.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

using Kind = Reason::Kind;

std::string names_of(const Findings::Nodes& nodes) {
  std::vector<std::string> names;
  for (const auto* node : nodes) names.push_back(node->name());
  std::ranges::sort(names);
  return enumerate(names, "and");
}

/// Puts findings into words, with their numbers and what would help.
class Explanation {
 public:
  Explanation(const Leaf& leaf, const SchedulerApp& app, const Demand& demand, TimePoint now)
      : leaf_{leaf},
        ledger_{leaf.ledger()},
        kinds_{ledger_.kinds()},
        app_{app},
        demand_{demand},
        need_{demand.size, demand.partition, app.constraints},
        now_{now} {}

  std::vector<Reason> reasons(Detail detail) && {
    if (!ledger_.share(leaf_.id(), need_.partition).accessible) {
      add(Kind::never_fits,
          "Queue {} may no longer use the label {}; allow it again, or submit the job to another "
          "queue",
          leaf_path(), quote(ledger_.partitions()[need_.partition].label));
    } else if (const auto why = why_never_fits(ledger_, need_)) {
      add(Kind::never_fits, "A task {}; it waits for such a node to join", *why);
    } else if (const auto above = why_above_maximum(ledger_, leaf_.id(), need_)) {
      add(Kind::queue_maximum, "A task {}; raise that maximum, or add nodes", *above);
    } else if (auto limit = explain_user_maximum(leaf_, app_, demand_)) {
      reasons_.push_back(std::move(*limit));
      if (detail == Detail::all) tell_those_ahead();
    } else if (auto promise = explain_promise(ledger_, app_.id, now_)) {
      reasons_.push_back(std::move(*promise));
      if (detail == Detail::all) tell_no_preemption(false);
    } else if (app_.gang) {
      reasons_ = explain_gang(leaf_, app_, now_);
      if (detail == Detail::all) tell_no_preemption(reasons_.front().kind == Kind::gang);
    } else {
      tell(examine(leaf_, app_, need_, now_), detail);
    }
    return std::move(reasons_);
  }

 private:
  template <class... Values>
  void add(Kind kind, fmt::format_string<Values...> format, Values&&... values) {
    reasons_.push_back({kind, fmt::format(format, std::forward<Values>(values)...)});
  }

  const std::string& leaf_path() const { return ledger_.queues()[leaf_.id()].path(); }

  void tell(const Findings& found, Detail detail) {
    if (found.rival) return tell_rival(*found.rival, *found.available.front());
    if (!found.available.empty()) return tell_turn(*found.available.front());
    if (found.queue_limit) tell_queue_maximum(*found.queue_limit);
    if (found.user_limit) tell_user_limit(*found.user_limit);
    if (!found.declined.empty()) tell_locality();
    if (!found.lending.empty()) tell_lending(found.lending);
    if (!found.held.empty())
      reasons_.push_back(explain_kept(ledger_, *found.held.front(), app_.id, now_));
    const bool some_have_room = !found.declined.empty() || !found.held.empty();
    if (!found.full.empty() && !some_have_room && (reasons_.empty() || all_full(found))) {
      tell_no_room(found.full);
    }
    if (!found.own.empty()) tell_own(found.own);
    if (!found.closed.empty()) tell_closed(found.closed);
    if (reasons_.empty()) {
      add(Kind::no_room,
          "Needs {}; a node has that free, but with reservations the cluster is fully booked",
          kinds_.describe(need_.size));
    }
    if (detail != Detail::all) return;
    if (found.own.empty()) tell_those_ahead();
    if (found.own.empty() && reasons_.size() == 1 && reasons_.front().kind == Kind::no_room)
      tell_first_room(found.full);
    tell_no_preemption(!found.user_limit && found.declined.empty());
  }

  void tell_own(const Findings::Nodes& nodes) {
    auto ready = never;
    for (const auto* node : nodes)
      ready = std::min(ready, EndTimeEstimate::certain(ledger_).room_for_reservation(*node));
    add(Kind::reserved, "Has reserved {}, and starts there when enough tasks have ended{}",
        names_of(nodes), by_time_limits(ready, now_));
  }

  /// For one that is first in its queue.
  void tell_first_room(const Findings::Nodes& nodes) {
    auto ready = never;
    for (const auto* node : nodes) {
      if (node->reservation || !node->nominated.empty()) continue;
      ready = std::min(ready, EndTimeEstimate::certain(ledger_).room_for(
                                  *node, need_.size, need_.constraints.devices));
    }
    if (ready == never) return;
    add(Kind::no_room, "It is first in its queue for the next room that comes free{}",
        by_time_limits(ready, now_));
  }

  // Long work is found by planning, so it is a true cause whatever else holds the job back.
  void tell_no_preemption(bool lacks_only_room) {
    auto reason = explain_long_work(leaf_, app_, now_);
    if (!reason && lacks_only_room) reason = explain_no_preemption(leaf_, app_, demand_);
    if (reason) reasons_.push_back(std::move(*reason));
  }

  bool all_full(const Findings& found) const {
    const auto candidates = std::ranges::count_if(ledger_.nodes(), [&](const SchedulerNode& node) {
      return could_hold(ledger_, node, need_);
    });
    return candidates == std::ssize(found.full) + std::ssize(found.closed);
  }

  void tell_rival(const Findings::Rival& rival, const SchedulerNode& node) {
    const auto& total = ledger_.partitions()[node.partition].total();
    const auto& size = rival.blocked.size;
    auto kind = Kind::behind_others;
    std::string limit;
    ledger_.queues().climb(rival.leaf, [&](QueueId id) {
      const auto& share = ledger_.share(id, node.partition);
      for (Lane lane = ledger_.calculator().lanes; lane-- > 0 && limit.empty();) {
        const auto most = share.maximum[lane];
        const auto left = most - share.used[lane];
        if (size[lane] == 0 || size[lane] <= left || (id != root_queue && most >= total[lane]))
          continue;
        if (id != root_queue) kind = Kind::queue_maximum;
        limit =
            fmt::format(" and needs {}, with {} left of {}{}", kinds_.describe(lane, size[lane]),
                        kinds_.describe(lane, std::max<std::int64_t>(left, 0)),
                        id == root_queue ? "the cluster's "
                                         : "the maximum of " + ledger_.queues()[id].path() + ", ",
                        kinds_.describe(lane, most));
      }
    });
    add(kind,
        "It fits on {}, but job {} in queue {} is ahead of it{}; what comes free is kept for that "
        "job",
        node.name(), rival.blocked.app, ledger_.queues()[rival.leaf].path(), limit);
  }

  /// The first of the applications before this one that want the same nodes, and their number.
  std::pair<AppId, std::int64_t> those_ahead(std::int64_t most) const {
    std::pair<AppId, std::int64_t> ahead;
    for (const auto* other : leaf_.app_order().wanting()) {
      if (other == &app_ || ahead.second == most) break;
      const bool competes = std::ranges::any_of(other->demands, [&](const Demand& demand) {
        return demand.outstanding() && demand.partition == need_.partition;
      });
      if (competes && ahead.second++ == 0) ahead.first = other->id;
    }
    return ahead;
  }

  void tell_turn(const SchedulerNode& node) {
    const auto waiting = [&](QueueId queue) {
      return ledger_.share(queue, need_.partition).waiting;
    };
    if (const auto [first, count] = those_ahead(1); count > 0) {
      add(Kind::behind_others,
          "It fits on {}, but job {} is ahead of it in queue {} and waits too{}", node.name(),
          first, leaf_path(),
          why_ahead(leaf_, first, app_).value_or("; a higher priority would pass it"));
    } else if (waiting(root_queue) > waiting(leaf_.id())) {
      add(Kind::behind_others,
          "It fits on {}, but queues that use less of their guarantee than {} get offers first",
          node.name(), leaf_path());
    } else {
      add(Kind::behind_others, "It fits on {}, and is first in line for that node's next heartbeat",
          node.name());
    }
  }

  void tell_those_ahead() {
    const auto [first, count] = those_ahead(std::ssize(leaf_.apps()));
    if (count == 0) return;
    add(Kind::behind_others, "Job {}{} ahead of it in queue {}{}", first,
        count == 1 ? " waits" : fmt::format(" and {} more wait", count - 1), leaf_path(),
        why_ahead(leaf_, first, app_).value_or(""));
  }

  // A limit that is just the size of the cluster is no queue's maximum, and goes untold here.
  void tell_queue_maximum(PartitionId partition) {
    const auto& total = ledger_.partitions()[partition].total();
    ledger_.queues().climb(leaf_.id(), [&](QueueId id) {
      const auto& share = ledger_.share(id, partition);
      for (Lane lane = ledger_.calculator().lanes; lane-- > 0 && reasons_.empty();) {
        const auto most = share.maximum[lane];
        const auto used = share.used[lane];
        const bool binds = need_.size[lane] > 0
                               ? used + need_.size[lane] > most
                               : ledger_.rules().any_kind_fills_queue && used > 0 && used >= most;
        if (!binds || most >= total[lane]) continue;
        const auto standing = used >= most ? "is at"
                                           : fmt::format("has no room for {} more, with {} used of",
                                                         kinds_.describe(lane, need_.size[lane]),
                                                         kinds_.describe(lane, used));
        add(Kind::queue_maximum, "Queue {} {} its maximum of {}{}", ledger_.queues()[id].path(),
            standing, kinds_.describe(lane, most), largest_holder(id, partition, lane));
      }
    });
  }

  std::string largest_holder(QueueId queue, PartitionId partition, Lane lane) const {
    std::map<AppId, std::int64_t> held;
    for (const auto& node : ledger_.nodes()) {
      for (const auto& allocation : node.allocations) {
        if (allocation.partition != partition) continue;
        ledger_.queues().climb(allocation.leaf, [&](QueueId above) {
          if (above == queue) held[allocation.app] += allocation.size()[lane];
        });
      }
    }
    if (held.empty()) return "; all of it is reserved";
    const auto [app, amount] =
        *std::ranges::max_element(held, {}, [](auto& entry) { return entry.second; });
    const auto holder = app == app_.id ? "this job" : fmt::format("job {}", app);
    if (lane == lane::memory)
      return fmt::format("; {} holds {} of it", holder,
                         format_megabytes(kinds_.amount(lane, amount)));
    return fmt::format("; {} holds {} of them", holder, kinds_.amount(lane, amount));
  }

  void tell_user_limit(const Findings::Limit& limit) {
    const User& user = *app_.user;
    const auto& used = user.usage[limit.partition].used;
    const auto& total = ledger_.calculator().total;
    Lane most = lane::memory;
    for (Lane lane = 0; lane < ledger_.calculator().lanes; ++lane) {
      if (total[lane] > 0 && fdiv(used[lane], total[lane]) > fdiv(used[most], total[most]))
        most = lane;
    }
    const auto active = leaf_.users().active();
    add(Kind::user_limit, "User {} holds {} in queue {}, where the limit for one user is {}{}",
        printable(user.name), kinds_.describe(most, used[most]), leaf_path(),
        kinds_.describe(most, limit.amount[most]),
        active > 1 ? fmt::format(" while {} users are asking", active)
                   : "; a larger user limit factor would raise it");
  }

  void tell_locality() {
    std::vector<std::string> hosts;
    std::vector<std::string> racks;
    for (const auto& [place, entry] : demand_.places) {
      if (entry.count <= 0) continue;
      const bool is_rack = place.name.starts_with('/');
      (is_rack ? racks : hosts).push_back(printable(place.name.substr(is_rack ? 1 : 0)));
      if (const auto doubt = is_rack ? std::nullopt : ledger_.hosts().ambiguity(place.name))
        hosts.back() += fmt::format(" ({})", *doubt);
    }
    std::ranges::sort(hosts);
    std::ranges::sort(racks);
    const auto awaited = hosts.empty() ? "rack " + enumerate(racks, "or") : enumerate(hosts, "or");
    if (!demand_.anywhere.relax_locality) {
      return add(Kind::locality_wait, "Waiting for {}, and will take no other", awaited);
    }

    const auto& config = ledger_.config().locality;
    const Delay delay{config, ledger_.node_count(), now_};
    const auto missed = demand_.counters.missed;
    const auto anywhere_after = delay.anywhere_threshold(demand_);
    const bool rack_next = !racks.empty() && missed <= delay.rack_threshold() &&
                           delay.rack_threshold() < anywhere_after;
    add(Kind::locality_wait, "Waiting for {}: passed {} of {} offers, then any node {}will do{}",
        awaited, missed, rack_next ? delay.rack_threshold() : anywhere_after,
        rack_next ? "in rack " + enumerate(racks, "or") + " " : "",
        config.maximum_wait ? "; it waits " + format_duration(*config.maximum_wait) + " at most"
                            : "");
  }

  void tell_lending(const Findings::Nodes& nodes) {
    add(Kind::locality_wait,
        "Waiting for a node without a label: passed {} of {} offers, then it may borrow {}",
        demand_.counters.borrowing_offers, ledger_.node_count(), names_of(nodes));
  }

  /// A reader who sees idle nodes should hear why they do not count.
  std::string eligible_node() const {
    const auto& constraints = need_.constraints;
    std::string where = "one node";
    if (need_.partition != unlabelled)
      where += " with the label " + quote(ledger_.partitions()[need_.partition].label);
    if (!constraints.devices.gpu_model.empty())
      where += " with the GPU model " + quote(constraints.devices.gpu_model);
    if (!constraints.required.empty()) return where + " that --require allows";
    return constraints.avoided.empty() ? where : where + " that it does not avoid";
  }

  void tell_no_room(const Findings::Nodes& nodes) {
    const auto where = eligible_node();
    const auto room = [&](const SchedulerNode* node) {
      return room_on(ledger_, *node, need_.constraints.devices);
    };
    for (Lane lane = kinds_.size(); lane-- > 0;) {
      const auto free = [&](const SchedulerNode* node) { return room(node)[lane]; };
      const auto* best = std::ranges::max(nodes, {}, free);
      if (lacking(ledger_, need_.size, room(best))[lane] == 0) continue;
      const auto needed = kinds_.describe(lane, need_.size[lane]);
      if (free(best) <= 0) {
        return add(Kind::no_room, "Needs {} on {}; none is free{}", needed, where,
                   idle_devices(nodes, lane));
      }
      const auto amount = kinds_.amount(lane, free(best));
      return add(Kind::no_room, "Needs {} on {}; the most free is {}, on {}{}", needed, where,
                 lane == lane::memory ? format_megabytes(amount) : fmt::format("{}", amount),
                 best->name(), idle_devices(nodes, lane));
    }
    add(Kind::no_room, "Needs {} on {}; none has all of that free", kinds_.describe(need_.size),
        where);
  }

  /// Devices that nobody holds and yet are not free are what an operator most needs to hear of.
  static std::string idle_devices(const Findings::Nodes& nodes, Lane lane) {
    for (const auto* node : nodes) {
      for (const auto& device : node->devices.all()) {
        if (device.lane != lane || device.booked > 0 || device.available() > 0) continue;
        return fmt::format(
            " ({} on {} is {}{})", printable(device.report.id), node->name(),
            to_string(device.report.state),
            device.report.reason.empty() ? "" : ": " + printable(device.report.reason));
      }
    }
    return {};
  }

  void tell_closed(const Findings::Nodes& nodes) {
    const auto& condition = nodes.front()->condition;
    add(reasons_.empty() ? Kind::no_nodes : Kind::no_room,
        "{} could hold it but take{} no work: {} is {}{}", names_of(nodes),
        nodes.size() == 1 ? "s" : "", nodes.front()->name(), to_string(condition.state),
        condition.reason.empty() ? "" : " (" + printable(condition.reason) + ")");
  }

  const Leaf& leaf_;
  const Ledger& ledger_;
  const Kinds& kinds_;
  const SchedulerApp& app_;
  const Demand& demand_;
  Need need_;
  TimePoint now_;
  std::vector<Reason> reasons_;
};

Reason explain_no_nodes(const Ledger& ledger) {
  Findings::Nodes lost;
  for (const auto& node : ledger.nodes()) {
    if (node.site) lost.push_back(&node);
  }
  if (lost.empty())
    return {Kind::no_nodes, "The cluster has no nodes; start one with heddle agent"};
  return {Kind::no_nodes,
          fmt::format("Every node is lost; restart the agent on {}", names_of(lost))};
}

Reason explain_inactive(const Leaf& leaf, const SchedulerApp& app) {
  const auto& ledger = leaf.ledger();
  const auto limits = leaf.master_limits_for(app);
  const auto& in_leaf = leaf.masters(app.master_partition);
  const bool leaf_binds = !ledger.calculator().fits(in_leaf + app.master, limits.leaf);
  const User& user = *app.user;
  return {Kind::application_limit,
          fmt::format(
              "The application masters of {}queue {} hold {} and may hold {}; it starts "
              "when one ends, or with a larger maximum-am-resource-percent",
              leaf_binds ? "" : "user " + printable(user.name) + " in ",
              ledger.queues()[leaf.id()].path(),
              ledger.kinds().describe(leaf_binds ? in_leaf : user.masters[app.master_partition]),
              ledger.kinds().describe(leaf_binds ? limits.leaf : limits.user))};
}

}  // namespace

std::vector<Reason> explain(const Leaf& leaf, AppId id, TimePoint now, Detail detail) {
  const auto& app = leaf.apps().at(id);
  const auto demand = std::ranges::find_if(app.demands, &Demand::outstanding);
  if (app.active && demand == app.demands.end()) return {};
  if (leaf.ledger().node_count() == 0) return {explain_no_nodes(leaf.ledger())};
  if (!app.active) return {explain_inactive(leaf, app)};

  auto timing = explain_timing(*leaf.ledger().queues()[leaf.id()].config, id, app.timing);
  if (app.barred) return {timing.value()};
  auto reasons = Explanation{leaf, app, *demand, now}.reasons(detail);
  if (timing && app.native && detail == Detail::all) reasons.push_back(std::move(*timing));
  return reasons;
}

}  // namespace heddle
