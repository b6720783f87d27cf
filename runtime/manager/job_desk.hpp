#pragma once

#include <map>
#include <set>

#include "actors/messages.hpp"
#include "runtime/loop/log.hpp"
#include "runtime/manager/node_desk.hpp"
#include "runtime/manager/quotas.hpp"
#include "runtime/manager/watchers.hpp"

namespace heddle {

/// Takes jobs in, keeps their records, and holds each back until those before it have succeeded.
/// What names a job throws `Error` if there is none.
class JobDesk {
 public:
  using Reasons = std::map<JobId, std::vector<Reason>>;
  using Answer = std::function<void(wire::Body)>;

  JobDesk(Loop& loop, const Log& log, RootHandle root, Store& store, NodeDesk& nodes)
      : loop_{loop},
        log_{log},
        root_{std::move(root)},
        store_{store},
        nodes_{nodes},
        watchers_{loop, store} {}

  /// Goes on with the store's unfinished jobs, once the nodes are recalled. Throws `Error` if the
  /// configuration has no place for one.
  void restore();
  /// Answers once the job is on disk.
  /// With a `master`, the job is an `Application`.
  void submit(const Identity& submitter, JobSpec spec, const Answer& reply,
              const std::optional<MasterStanding>& master = {});
  /// For an application that has not ended.
  void call(JobId job, msg::Call call);
  /// Calls `noted` once the store has been told.
  void cancel(JobId job, const std::string& why, Loop::Task noted = {});
  /// Cancels every job, and refuses new ones.
  void close(const std::string& why);
  const std::optional<std::string>& why_closed() const { return closed_; }

  const JobRecord& record_of(JobId job) const;
  void list(bool all, Reply reply);
  void explain(JobId job, Answer reply);
  Watchers& watchers() { return watchers_; }

 private:
  using Key = std::pair<std::string, std::string>;  ///< A user, and its key for a submission.

  struct Live {
    JobHandle actor;
    MasterHandle application;  ///< The same actor, if the job has a master.
    Quotas::Ticket ticket;
    std::uint32_t most_running = 0;
    bool stored = false;
    Loop::Task disown;             ///< For its end, if it could not be stored.
    std::set<JobId> predecessors;  ///< Those that have yet to succeed.
    std::vector<JobId> successors;
    std::vector<Loop::Task> cancellers;
    std::optional<Reason::Kind> logged_reason;
  };

  ApplicationHandle admit(const Submission& submission, const std::optional<MasterStanding>& master,
                          Quotas::Ticket ticket, Admission admission);
  /// Calls `use` with the job's own kind of policy, and then gives that an actor.
  void spawn(const Submission& submission, const std::optional<MasterStanding>& master,
             std::chrono::milliseconds lease, Admission admission, auto use);
  void on_stored(JobId job, const Key& key);
  void on_not_stored(JobId job, const Key& key, const std::string& fault);
  void decide(const Key& key, const wire::Body& answer);
  ApplicationHandle readmit(const Submission& submission, std::chrono::milliseconds lease,
                            Admission admission);

  void line_up(JobId job, const std::vector<JobId>& after);
  static void begin_if_ready(const Live& job);
  void follow(JobId job, const JobSummary& predecessor);
  void record(JobUpdate update);
  void on_finished(const JobSummary& job);

  void gather_reasons(const std::vector<JobId>& jobs, Detail detail,
                      std::function<void(Reasons)> then);
  bool is_held_back(const JobSummary& job) const;
  std::optional<Reason> own_reason(const JobSummary& job) const;
  std::vector<JobId> live_ids() const;
  void keep_logging_reasons();
  void log_reasons();

  Loop& loop_;
  const Log& log_;
  RootHandle root_;
  Store& store_;
  NodeDesk& nodes_;
  Quotas quotas_;
  Watchers watchers_;
  std::map<JobId, Live> live_;
  std::map<Key, std::vector<Answer>> undecided_;
  std::optional<std::string> closed_;
  Loop::Timer next_log_of_reasons_;
};

}  // namespace heddle
