#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "actors/application/backlog.hpp"
#include "actors/application/exclusions.hpp"
#include "actors/application/gang.hpp"
#include "actors/application/launch.hpp"

namespace heddle {

/// The lives of one job's tasks: binding, launch, preemption, retry, cancellation and result.
/// It remembers only those that run or are to run again.
class Job {
 public:
  Job(std::shared_ptr<const JobSpec> spec, const std::string& user, Admission admission,
      std::uint64_t epoch, std::chrono::milliseconds lease = {});

  /// Goes on from where an earlier manager left it. `history` has each task's latest attempt, in
  /// the order of the tasks.
  void restore(JobUpdate history);

  JobId id() const { return summary_.id; }
  bool is_over() const { return is_final(summary_.state); }
  std::chrono::milliseconds lease() const { return lease_; }
  /// Of a task that runs.
  NodeId node_of(std::uint32_t task) const { return running_.at(task).grant.node; }

  /// Tells it the time, before any other call.
  void keep_time(TimePoint now);
  /// When that next has to be done, though nothing else happens.
  TimePoint next_alarm() const;

  /// Lets it ask for resources: the jobs that it comes after have succeeded.
  void begin() { begun_ = true; }
  void cancel(std::string why);

  // From its owner, who has been checked. Those that can refuse throw `Error`.
  /// Those of them that have ended stay as they are.
  void cancel(const TaskSet& tasks);
  /// Runs tasks again that have ended for good. `history` is as for `restore`.
  void retry(const TaskSet& tasks, const JobUpdate& history);
  /// In a user's name. With none, it is released.
  void hold(std::string user) { summary_.held_by = std::move(user); }
  void revise(const Revision& revision, bool exempt);
  /// For the attempts to come. Only the text of its script may differ.
  void replace_spec(std::shared_ptr<const JobSpec> spec) { spec_ = std::move(spec); }

  // From the root.
  void hear(const Site& site) { backlog_.learn(site); }
  /// Gives the grant to a task, or back if none wants it any more.
  void hear(const Grant& grant);
  void hear(const Revoked& revoked);
  void hear(const Warned& warned);
  void hear(const Spared& spared);
  void hear(const Evicted& evicted);

  // From nodes.
  void hear(const wire::Ended& ended) { end(ended.key, ended.outcome); }
  void hear(const wire::FreePort& port);

  // What the calls since the last time mean for nodes, for the root and for the job's record.
  std::vector<NodeOrder> take_orders() { return std::exchange(orders_, {}); }
  std::vector<GrantId> take_releases() { return std::exchange(releases_, {}); }
  Adjustment take_adjustment();
  JobUpdate take_update();

 private:
  struct Running {
    wire::Attempt attempt;
    GrantId grant;
    std::uint32_t failures = 0;
    bool stopping = false;
    std::optional<std::string> noticed;  ///< The reason for its preemption, once it is signalled.
    std::uint32_t losses = 0;
    Exclusions::Hosts failed_on;
    TimePoint since = never;  ///< Not known of one that an earlier manager started.
    bool last_resort = false;
  };

  /// What one attempt hands on to the next.
  struct History {
    std::uint32_t attempts = 0;
    std::uint32_t failures = 0;
    std::uint32_t preemptions = 0;
    std::string preempted_by;
    std::uint32_t losses = 0;
  };

  /// What follows from an attempt's end, beyond its state.
  struct Sequel {
    bool is_final = false;  ///< The task fails, whatever retries it has left.
    std::chrono::seconds backoff{0};
  };

  static History history_of(const TaskStatus& task, std::uint32_t failures,
                            std::uint32_t losses = 0);
  Running* holder_of(GrantId grant);
  /// Whether no node has yet been told of the attempts that hold grants.
  bool is_mustering() const { return gang_ && gang_->is_mustering(); }
  void start(const Running& running, const Grant& grant);
  void order(const Running& running, auto what) {
    orders_.emplace_back(running.grant.node).what = std::move(what);
  }
  void stop_the_rest();
  void reopen(const JobUpdate& history);
  void retry_gang(const JobUpdate& history);
  void retime_running();
  bool is_withdrawn(std::uint32_t task) const { return cancelled_ || withdrawn_.contains(task); }
  void end(const AttemptKey& key, const Outcome& outcome);
  void judge(Running& ended, Outcome outcome) const;
  void end_task(Running ended, Sequel sequel);
  void end_member(Running ended, Sequel sequel);
  void close_round();
  void conclude();

  // Failing nodes and lost tasks
  bool turns_down(const Grant& grant);
  /// Learns from an attempt that has been judged, and may judge it anew.
  Sequel weigh(Running& ended, const Outcome& outcome);
  Sequel count_loss(Running& ended, EndCause cause) const;
  void excuse_start(Running& ended, EndCause cause, bool is_new_host) const;
  void queue_again(std::uint32_t task, Exclusions::Hosts failed_on, std::chrono::seconds backoff);
  /// Ends the backoff of these tasks, and forgets where they have failed.
  void forget_failures(const TaskSet& tasks);

  std::shared_ptr<const JobSpec> spec_;
  Admission admission_;
  std::uint64_t epoch_;
  std::chrono::milliseconds lease_;
  JobSummary summary_;
  Backlog backlog_;
  std::optional<Gang> gang_;
  std::map<std::uint32_t, Running> running_;
  std::map<std::uint64_t, std::uint32_t> task_by_grant_;
  std::map<std::uint32_t, History> to_retry_;  ///< Of a gang, all that may have to be.
  Exclusions exclusions_;
  std::set<std::pair<TimePoint, std::uint32_t>> backing_off_;  ///< Tasks outside the backlog.
  std::vector<Exclusion> excluded_;                            ///< As the leaf has been told.
  std::string last_resort_;  ///< The latest grant's node, if the job had no other.
  TimePoint now_;
  // Of a gang's round that is stopping.
  std::chrono::seconds round_backoff_{0};
  Exclusions::Hosts round_failed_on_;
  std::chrono::milliseconds round_limit_{0};  ///< When it began to stop.

  bool begun_ = false;
  bool cancelled_ = false;
  TaskSet withdrawn_;
  bool retimed_ = false;
  bool exempt_ = false;
  std::optional<TaskStatus> first_failure_;

  std::int64_t asked_ = 0;  ///< What the leaf will hold once all messages have arrived.
  std::vector<NodeOrder> orders_;
  std::vector<GrantId> releases_;
  std::vector<AttemptRecord> changed_;
  std::vector<std::uint32_t> requeued_;
};

}  // namespace heddle
