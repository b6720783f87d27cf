#pragma once

#include <map>
#include <set>

#include "actors/application/job_series.hpp"
#include "actors/messages.hpp"
#include "runtime/base/loop/log.hpp"
#include "runtime/manager/job_observer.hpp"
#include "runtime/manager/node_registry.hpp"
#include "runtime/manager/quotas.hpp"
#include "runtime/manager/usage_accounting.hpp"
#include "runtime/manager/watchers.hpp"

namespace heddle {

/// Takes jobs in, keeps their records, and holds each back until those before it have succeeded.
/// What names a job throws `Error` if there is none.
class JobDesk {
 public:
  using Reasons = std::map<JobId, std::vector<Reason>>;
  using Answer = std::function<void(wire::Body)>;

  JobDesk(Loop& loop, const Log& log, QueueHandle root, Store& store, NodeRegistry& nodes,
          UsageAccounting& meter)
      : loop_{loop},
        log_{log},
        root_{std::move(root)},
        store_{store},
        nodes_{nodes},
        usage_{meter},
        watchers_{loop, store} {}

  /// Goes on with the store's unfinished jobs, once the nodes are recalled. Throws `Error` if the
  /// configuration has no place for one.
  void restore();
  /// Answers once the job is on disk.
  /// With a `master`, the job is an `Application`.
  void submit(const Identity& submitter, JobSpec spec, const Answer& reply,
              const std::optional<MasterState>& master = {});
  /// For an application that has not ended.
  void call(JobId job, msg::Call call);
  /// Calls `noted` once the store has been told.
  void cancel(JobId job, const std::string& why, Loop::Task noted = {});

  // Changes to a native job, by someone who has the right. `Answer` gets a refusal, or else its
  // answer once the store has been told.
  void cancel(JobId job, std::vector<TaskRange> tasks, const Answer& answer);
  /// In this user's name. With none, releases it.
  void hold(JobId job, const std::string& user, const Answer& answer);
  void revise(const Identity& caller, JobId job, const Revision& revision, const Answer& answer);
  void retry(const Identity& caller, wire::RetryTasks call, const Answer& answer);

  /// Cancels every job, and refuses new ones.
  void close(const std::string& why);
  const std::optional<std::string>& why_closed() const { return closed_; }

  const JobRecord& record_of(JobId job) const;
  void list(bool all, Reply reply);
  /// These jobs' summaries, each with the chief reason that it waits.
  void list(const std::vector<JobId>& jobs, std::function<void(std::vector<JobSummary>)> then);
  void explain(JobId job, Answer reply);
  Watchers& watchers() { return watchers_; }
  /// Null for none.
  void set_observer(JobObserver* observer) { observer_ = observer; }

 private:
  using Key = std::pair<std::string, std::string>;  ///< A user, and its key for a submission.

  struct Live {
    JobHandle actor;
    MasterHandle application;  ///< The same actor, if the job has a master.
    NativeHandle native;       ///< And if it has none.
    Amounts size;              ///< Of a native job's tasks.
    Quotas::Ticket ticket;
    std::uint32_t most_running = 0;
    bool stored = false;
    Loop::Task disown;             ///< For its end, if it could not be stored.
    std::set<JobId> predecessors;  ///< Those that have yet to succeed.
    std::vector<JobId> successors;
    std::vector<Loop::Task> cancellers;
    std::optional<Reason::Kind> logged_reason;
    std::vector<Exclusion> exclusions;
    std::uint32_t backing_off = 0;
  };

  ApplicationHandle admit(const Submission& submission, const std::optional<MasterState>& master,
                          Quotas::Ticket ticket, Admission admission);
  /// Calls `use` with the job's own kind of policy, and then gives that an actor.
  void spawn(const Submission& submission, const std::optional<MasterState>& master,
             std::chrono::milliseconds lease, Admission admission, auto use);
  void on_stored(JobId job, const Key& key);
  void on_not_stored(JobId job, const Key& key, const std::string& fault);
  void decide(const Key& key, const wire::Body& answer);
  /// For the root to take a job in again, as the store has it.
  Submission resubmission_of(JobId job) const;
  /// `retried` are the tasks of a finished job that are to run again.
  ApplicationHandle readmit(const Submission& submission, const TaskSet& retried,
                            Admission admission);
  const JobRecord& native_record_of(JobId job, std::string_view deed) const;
  /// `change` may throw `Error` to refuse. If the job ends first, `otherwise` is called instead.
  void amend(JobId job, std::function<wire::Body(Job&)> change, const Answer& answer,
             std::function<void()> otherwise);
  TaskSet retriable_tasks(const wire::RetryTasks& call) const;
  void run_again(const Identity& caller, const wire::RetryTasks& call, const Answer& answer);
  void reopen(const Identity& caller, const wire::RetryTasks& call, const Answer& answer);
  void revise_finished(const Identity& caller, JobId job, const Revision& revision,
                       const Answer& answer);
  void meter(const JobSummary& job, std::span<const AttemptRecord> attempts);
  void line_up(JobId job, const std::vector<JobId>& after);
  void begin_if_ready(JobId id, const Live& job) const;
  void follow(JobId job, const JobSummary& predecessor);
  void record(JobUpdate update);
  void date(JobUpdate& update, const JobSummary& before) const;
  void on_finished(const JobSummary& job);

  void gather_reasons(const std::vector<JobId>& jobs, Detail detail,
                      std::function<void(Reasons)> then);
  bool is_held_back(const JobSummary& job) const;
  std::optional<Reason> own_reason(const JobSummary& job) const;
  std::optional<Reason> lost_nodes_of(JobId job) const;
  std::optional<Reason> failing_nodes_of(JobId job) const;
  std::vector<JobId> live_ids() const;
  void keep_logging_reasons();
  void log_reasons();

  Loop& loop_;
  const Log& log_;
  QueueHandle root_;
  Store& store_;
  NodeRegistry& nodes_;
  UsageAccounting& usage_;
  Quotas quotas_;
  JobSeries series_;
  Watchers watchers_;
  JobObserver* observer_ = nullptr;
  std::map<JobId, Live> live_;
  std::map<Key, std::vector<Answer>> undecided_;
  std::optional<std::string> closed_;
  Loop::Timer next_log_of_reasons_;
};

}  // namespace heddle
