#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "actors/queue/leaf.hpp"
#include "actors/queue/root.hpp"

namespace heddle {

/// The whole queue tree: the root with its ledger, and the leaves. Each call leaves the two in
/// step. Those that can refuse throw `Error`, and change nothing.
class Queues {
 public:
  Queues(std::shared_ptr<const Config> config, bool offers_follow_events, AppId last_app);

  /// For changes to nodes and labels, which no leaf has to hear of.
  Root& root() { return root_; }
  const Ledger& ledger() const { return root_.ledger(); }

  /// Brings the queues' limits up to date. Changes to nodes leave that for later, so that a
  /// thousand that join together cost one refresh. All that follows needs it done.
  void refresh();
  std::vector<std::string> reload(Config config, TimePoint now);

  // Applications
  Admission admit(const Submission& submission, TimePoint now);
  void ask(AppId app, std::vector<Ask> asks);
  void adjust(AppId app, const Adjustment& adjustment);
  void blacklist(AppId app, std::span<const std::string> add, std::span<const std::string> remove);
  void release(std::span<const GrantId> grants, TimePoint now);
  /// Of a job that has finished in `queue`, the time is only checked.
  void revise(AppId app, const std::string& queue, const Revision& revision, bool privileged,
              TimePoint now);
  void finish(AppId app);
  void learn(const std::string& queue, RecentUsage usage, TimePoint now);

  // Turns. Each call plays to the end of the turn, or returns the application that has to bind a
  // grant before the turn can be resumed.
  std::optional<AppId> begin_turn(NodeId node, bool counts, TimePoint now);
  std::optional<AppId> resume_turn();

  /// Holds a review if one is due, and returns whether it did.
  bool review(TimePoint now, bool offers_waiting);
  void hold_round(TimePoint now);

  // Questions
  std::vector<Explained> explain(std::span<const AppId> apps, Detail detail, TimePoint now);
  std::vector<QueueStatus> survey() const;
  std::vector<Leaf*> leaves();

 private:
  /// It has been told of all that the root has freed in it.
  Leaf& leaf(QueueId id);
  /// Lets the root know what a change to the leaf means for it.
  void report(Leaf& changed) { root_.apply(changed.report()); }
  void match_leaves();
  std::optional<AppId> play(std::optional<Turn::Step> step);
  void run_review(std::optional<Reviews::Step> step);

  Root root_;
  Turn turn_{root_.ledger()};
  Proposal unbound_;                           ///< The grant at which the turn has stopped.
  std::vector<std::unique_ptr<Leaf>> leaves_;  ///< By queue; null for a parent.
};

}  // namespace heddle
