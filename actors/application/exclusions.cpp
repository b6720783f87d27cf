#include "actors/application/exclusions.hpp"

#include <algorithm>
#include <cmath>

#include "actors/node/exclusion_time.hpp"

namespace heddle {
namespace {

/// With this many of its failed tasks waiting, a node gets none, which bounds the search for a
/// task that has not failed there.
constexpr std::uint32_t most_retries_passed_over = 32;

}  // namespace

void Exclusions::change(Node& node, auto edit) {
  const auto count = [&](int sign) {
    if (node.unstartable) unstartable_ += sign;
    if (!node.is_sound()) return;
    sound_nodes_ += sign;
    running_soundly_ += sign * node.running;
  };
  count(-1);
  edit();
  count(+1);
}

void Exclusions::note_start(const std::string& host, NodeId node) {
  auto& record = nodes_[host];
  record.id = node;
  change(record, [&] { ++record.running; });
}

void Exclusions::note_end(const std::string& host, Result result, std::string cause,
                          TimePoint now) {
  auto& node = nodes_.at(host);
  change(node, [&] { --node.running; });
  if (result == Result::succeeded) {
    ++successes_;
    chance_failures_ += node.failures;
    failing_.erase(host);
    unreported_.erase(host);
    change(node, [&] {
      node = {
          .id = node.id, .running = node.running, .has_succeeded = true, .retries = node.retries};
    });
  } else if (result != Result::inconclusive) {
    failing_.insert(host);
    unreported_.insert(host);
    node.cause = std::move(cause);
    note_failure(node, result, now);
  }
}

void Exclusions::note_failure(Node& node, Result result, TimePoint now) {
  ++node.unreported;
  change(node, [&] {
    ++node.failures;
    node.unstartable = result == Result::not_started;
  });
  node.closed_to_retries_until = now + exclusion_time(node.failures - 1);
  if (now >= node.excluded_until && (node.unstartable || is_beyond_chance(node.failures)))
    node.excluded_until = now + exclusion_time(node.exclusions++);
}

// If a third of a sweep's tasks fail wherever they run, three in a row say nothing of a node.
bool Exclusions::is_beyond_chance(std::uint32_t failures) const {
  constexpr double unlikely = 0.001;
  const auto rate = static_cast<double>(chance_failures_ + 1) /
                    static_cast<double>(chance_failures_ + successes_ + running_soundly_ + 2);
  return failures >= limits::failures_in_a_row && sound_nodes_ > 0 &&
         std::pow(rate, failures) < unlikely;
}

void Exclusions::exclude(const std::string& host, NodeId node, std::string cause, TimePoint now) {
  auto& record = nodes_[host];
  record.id = node;
  record.cause = std::move(cause);
  record.excluded_until = std::max(record.excluded_until, now + exclusion_time(0));
  failing_.insert(host);
}

void Exclusions::add_retry(std::uint32_t task, Hosts hosts) {
  if (hosts.empty()) return;
  for (const auto& host : hosts) ++nodes_.at(host).retries;
  retries_.emplace(task, std::move(hosts));
}

Exclusions::Hosts Exclusions::remove_retry(std::uint32_t task) {
  auto retry = retries_.extract(task);
  if (!retry) return {};
  for (const auto& host : retry.mapped()) --nodes_.at(host).retries;
  return std::move(retry.mapped());
}

bool Exclusions::keeps_off(std::uint32_t task, const std::string& host, TimePoint now) const {
  const auto retry = retries_.find(task);
  return retry != retries_.end() && std::ranges::count(retry->second, host) > 0 &&
         now < nodes_.at(host).closed_to_retries_until;
}

bool Exclusions::is_excluded(const Node& node, std::uint32_t waiting, TimePoint now) const {
  if (now < node.excluded_until) {
    const bool has_proof = node.unstartable ? has_hope() : sound_nodes_ > 0 || node.failures == 0;
    if (has_proof) return true;
  }
  return now < node.closed_to_retries_until && node.retries > 0 &&
         node.retries >= std::min(waiting, most_retries_passed_over);
}

bool Exclusions::is_excluded(const std::string& host, std::uint32_t waiting, TimePoint now) const {
  return failing_.contains(host) && is_excluded(nodes_.at(host), waiting, now);
}

std::vector<Exclusion> Exclusions::list(std::uint32_t waiting, TimePoint now) const {
  std::vector<Exclusion> excluded;
  for (const auto& host : failing_) {
    const auto& node = nodes_.at(host);
    if (is_excluded(node, waiting, now)) excluded.push_back({host, node.cause});
  }
  return excluded;
}

TimePoint Exclusions::next_change(TimePoint now) const {
  auto next = never;
  for (const auto& host : failing_) {
    const auto& node = nodes_.at(host);
    for (const auto until : {node.excluded_until, node.closed_to_retries_until}) {
      if (until > now) next = std::min(next, until);
    }
  }
  return next;
}

std::vector<std::pair<NodeId, FailureReport>> Exclusions::take_reports(TimePoint now) {
  std::vector<std::pair<NodeId, FailureReport>> reports;
  if (successes_ == 0) return reports;
  for (const auto& host : std::exchange(unreported_, {})) {
    auto& node = nodes_.at(host);
    const bool avoided = now < node.excluded_until;
    // Where the job has succeeded too, a few failures are the tasks' own.
    if (node.has_succeeded && !avoided) continue;
    reports.emplace_back(node.id, FailureReport{.failures = std::exchange(node.unreported, 0),
                                                .avoided = avoided,
                                                .cause = node.cause});
  }
  return reports;
}

}  // namespace heddle
