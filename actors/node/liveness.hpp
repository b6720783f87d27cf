#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "actors/queue/types.hpp"

namespace heddle {

/// Whether a node is there, and whether it should get work.
class Liveness {
 public:
  /// Without a `timeout`, silence means nothing: a script sends the heartbeats.
  explicit Liveness(std::optional<std::chrono::milliseconds> timeout) : timeout_{timeout} {}

  /// Begins to count for a node that an earlier manager knew.
  void recall(TimePoint now) { last_heard_ = now; }
  /// `stale` are attempts that it still runs and nobody wants. They hold resources that the
  /// ledger counts as free, so the node gets no offers until they have ended.
  void connect(std::set<AttemptKey> stale, TimePoint now);
  void disconnect() { connected_ = false; }
  void hear(TimePoint now);
  void note_ended(const AttemptKey& key) { stale_.erase(key); }
  void drain(std::optional<std::string> reason) { drain_reason_ = std::move(reason); }

  /// Notices silence. Returns whether the node is now given up, which it is not before `lease`,
  /// the longest of its fenced attempts', has run out.
  bool check(TimePoint now, std::chrono::milliseconds lease);
  /// When `check` is to be called next.
  std::optional<TimePoint> plan_check(TimePoint now, std::chrono::milliseconds lease);

  TimePoint last_heard() const { return last_heard_; }
  bool is_given_up() const { return given_up_; }
  NodeCondition condition() const;

 private:
  std::optional<std::chrono::milliseconds> timeout_;
  TimePoint last_heard_;
  TimePoint planned_;
  bool ever_connected_ = false;
  bool connected_ = false;
  bool silent_ = false;
  bool given_up_ = false;
  std::optional<std::string> drain_reason_;
  std::set<AttemptKey> stale_;
};

}  // namespace heddle
