#include "actors/queue/explain/findings.hpp"

#include "actors/queue/allocate/blocked_headroom.hpp"
#include "actors/queue/allocate/fit.hpp"
#include "actors/queue/allocate/walk.hpp"
#include "actors/queue/gang/gangs.hpp"

namespace heddle {
namespace {

bool parents_pass(const Leaf& leaf, const Headroom& headroom) {
  bool pass = true;
  leaf.ledger().queues().climb(leaf.ledger().queues()[leaf.id()].parent, [&](QueueId parent) {
    pass = pass && headroom.parent_passes(parent, headroom.limit_of(parent));
  });
  return pass;
}

/// The visit that the leaf would get if no other leaf claimed any headroom.
Visit visit_of(const Leaf& leaf, const Need& need, NodeId id, TimePoint now) {
  const auto partition = leaf.ledger().node(id).partition;
  const bool borrowing = partition != need.partition;
  return {.node = id,
          .purpose = borrowing ? Visit::Purpose::borrowing : Visit::Purpose::own,
          .counts = false,
          .now = now,
          .limit = Headroom{leaf.ledger(), partition, borrowing}.limit_of(leaf.id())};
}

std::optional<Findings::Rival> rival_in_leaf(const Leaf& leaf, const Tenant& tenant,
                                             const Visit& visit) {
  const Judge judge{leaf.ledger(), leaf.id(), leaf.users(), visit};
  for (const auto* other : leaf.lineup().wanting()) {
    if (other == &tenant) break;
    Claims claims{leaf.ledger(), leaf.id(), judge};
    if (other->gang) {
      claim_for_gang(leaf, *other, judge, claims);
    } else {
      const auto verdict = judge.consider(*other);
      if (verdict.proposes()) break;
      claims.note(*other, verdict);
    }
    if (claims.hold_back(tenant)) return Findings::Rival{leaf.id(), claims.sum()};
  }
  return std::nullopt;
}

/// Walks the tree as an offer does, with each leaf answering as it last did.
std::optional<Findings::Rival> rival_elsewhere(const Leaf& leaf, const Tenant& tenant,
                                               const Need& need, Visit visit) {
  const auto& ledger = leaf.ledger();
  const auto partition = ledger.node(visit.node).partition;
  std::optional<Findings::Rival> rival;
  Walk walk{ledger};
  walk.begin(partition, visit.purpose == Visit::Purpose::borrowing);
  auto stop = walk.next();
  while (stop && stop->leaf != leaf.id()) {
    const auto& claim = ledger.share(stop->leaf, partition).claim;
    if (!rival && !min_each(claim.withheld, need.size).is_zero()) rival = {stop->leaf, claim};
    stop = walk.next(claim.withheld);
  }
  if (!stop) return rival;
  visit.limit = stop->limit;
  const Judge judge{ledger, leaf.id(), leaf.users(), visit};
  return judge.consider(tenant).proposes() ? std::nullopt : rival;
}

std::optional<Findings::Rival> rival_of(const Leaf& leaf, const Tenant& tenant, const Need& need,
                                        const Visit& visit) {
  const auto rival = rival_in_leaf(leaf, tenant, visit);
  return rival ? rival : rival_elsewhere(leaf, tenant, need, visit);
}

Verdict::Kind verdict_on(const Leaf& leaf, const Tenant& tenant, const Need& need,
                         const Visit& visit, Findings& findings) {
  const Judge judge{leaf.ledger(), leaf.id(), leaf.users(), visit};
  const auto& headroom = judge.headroom();
  const auto partition = headroom.partition();

  const auto verdict = judge.consider(tenant);
  auto kind = parents_pass(leaf, headroom) ? verdict.kind : Verdict::Kind::queue_full;
  if (verdict.proposes() && !judge.commits(tenant, verdict)) {
    const auto own =
        judge.user_limit(*tenant.user) ? Verdict::Kind::user_limit : Verdict::Kind::user_maximum;
    kind = headroom.admits(leaf.id(), need.size, {}) ? own : Verdict::Kind::queue_full;
  }
  if (kind == Verdict::Kind::queue_full || kind == Verdict::Kind::no_headroom)
    findings.queue_limit = partition;
  if (kind == Verdict::Kind::user_limit)
    findings.user_limit = {partition, *judge.user_limit(*tenant.user)};
  return kind;
}

bool is_reserved_by(const NodeBook& node, const Tenant& tenant) {
  return node.reservation && node.reservation->app == tenant.id;
}

bool has_room(const Ledger& ledger, const NodeBook& node, const Need& need) {
  return fits_in(ledger, need.size, node.free) &&
         fits_in(ledger, need.size, room_on(ledger, node, need.constraints.devices));
}

bool is_kept_from(const Ledger& ledger, const NodeBook& node, const Tenant& tenant,
                  const Need& need, TimePoint now) {
  const bool own = is_reserved_by(node, tenant);
  if (node.reservation && !own && ledger.follows_yarn()) return true;
  const auto access =
      own ? Access{true, true} : access_for(ledger, node, tenant.timing.lifetime, now);
  return !Room::open(ledger, node, access).fits(need.size, need.constraints.devices);
}

}  // namespace

Findings examine(const Leaf& leaf, const Tenant& tenant, const Need& need, TimePoint now) {
  const auto& ledger = leaf.ledger();
  Findings findings;
  std::set<PartitionId> judged_when_full;
  for (NodeId id = 0; id < ledger.nodes().size(); ++id) {
    const auto& node = ledger.node(id);
    if (!could_hold(ledger, node, need)) continue;
    if (!node.takes_offers()) {
      findings.closed.push_back(&node);
      continue;
    }

    const bool own = is_reserved_by(node, tenant);
    if (own) findings.own.push_back(&node);
    const bool is_full = !has_room(ledger, node, need);
    if (is_full) findings.full.push_back(&node);
    // All that a full node's verdict tells is the limits, which are its whole partition's.
    if (is_full && !judged_when_full.insert(node.partition).second) continue;

    const auto visit = visit_of(leaf, need, id, now);
    const auto kind = verdict_on(leaf, tenant, need, visit, findings);
    if (is_full) continue;
    if (is_kept_from(ledger, node, tenant, need, now)) {
      findings.held.push_back(&node);
    } else if (own || kind == Verdict::Kind::grant) {
      if (findings.available.empty() && !own) findings.rival = rival_of(leaf, tenant, need, visit);
      findings.available.push_back(&node);
    } else if (kind == Verdict::Kind::locality_wait || kind == Verdict::Kind::excluded) {
      findings.declined.push_back(&node);
    } else if (kind == Verdict::Kind::borrowing_wait) {
      findings.lending.push_back(&node);
    }
  }
  return findings;
}

}  // namespace heddle
