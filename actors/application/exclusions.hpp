#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "actors/node/node_health.hpp"
#include "protocol/model/job_update.hpp"

namespace heddle {

/// How one job's tasks have fared on each node, and so which nodes the job stays off for a while.
/// A node is excluded only if it does worse than the job's others, so a job that fails everywhere
/// is not slowed down.
class Exclusions {
 public:
  using Hosts = std::vector<std::string>;
  enum class Result : std::uint8_t { succeeded, failed, not_started, inconclusive };

  void note_start(const std::string& host, NodeId node);
  /// `cause` is that of a failure.
  void note_end(const std::string& host, Result result, std::string cause, TimePoint now);
  /// On the word of the node itself.
  void exclude(const std::string& host, NodeId node, std::string cause, TimePoint now);

  /// Whether a task that could not start may yet start on some other node.
  bool has_hope() const { return sound_nodes_ > 0 || unstartable_ < limits::losses; }

  /// A task waits to run again, having failed on these hosts.
  void add_retry(std::uint32_t task, Hosts hosts);
  /// It waits no more. Returns those hosts.
  Hosts remove_retry(std::uint32_t task);
  /// Whether that waiting task should go elsewhere.
  bool keeps_off(std::uint32_t task, const std::string& host, TimePoint now) const;

  /// The nodes that none of the job's `waiting` tasks should go to, in the order of their names.
  std::vector<Exclusion> list(std::uint32_t waiting, TimePoint now) const;
  bool is_excluded(const std::string& host, std::uint32_t waiting, TimePoint now) const;
  /// When the first of those runs out.
  TimePoint next_change(TimePoint now) const;

  /// What nodes have yet to be told, once the job has shown that it can succeed.
  std::vector<std::pair<NodeId, FailureReport>> take_reports(TimePoint now);

 private:
  struct Node {
    NodeId id = 0;
    std::uint32_t running = 0;
    bool has_succeeded = false;
    // Since its last success.
    std::uint32_t failures = 0;
    std::uint32_t unreported = 0;
    std::uint32_t exclusions = 0;
    bool unstartable = false;
    std::string cause;
    TimePoint excluded_until;
    TimePoint closed_to_retries_until;
    std::uint32_t retries = 0;  ///< Waiting tasks that have failed here.

    bool is_sound() const { return failures == 0 && (running > 0 || has_succeeded); }
  };

  /// Keeps the sums in step with `edit`.
  void change(Node& node, auto edit);
  void note_failure(Node& node, Result result, TimePoint now);
  bool is_beyond_chance(std::uint32_t failures) const;
  bool is_excluded(const Node& node, std::uint32_t waiting, TimePoint now) const;

  std::map<std::string, Node> nodes_;
  std::set<std::string> failing_;  ///< The nodes whose last result was a failure.
  std::set<std::string> unreported_;
  std::map<std::uint32_t, Hosts> retries_;
  std::uint32_t sound_nodes_ = 0;
  std::uint32_t running_soundly_ = 0;
  std::uint32_t unstartable_ = 0;
  std::uint64_t successes_ = 0;
  std::uint64_t chance_failures_ = 0;  ///< Those that a success on the same node has followed.
};

}  // namespace heddle
