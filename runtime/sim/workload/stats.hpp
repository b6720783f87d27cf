#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "protocol/model/job_update.hpp"
#include "runtime/sim/workload/results.hpp"

namespace heddle::workload {

/// Levels over time, in a bounded number of steps that widen as the simulation goes on.
class Timeline {
 public:
  /// The present levels have held until then.
  void advance(Span now);
  /// In thousandths, so that what is added and taken away again leaves exactly nothing.
  void change(std::size_t gauge, double amount);

  Span now() const { return now_; }
  Span step() const { return step_; }
  Levels present() const;
  Levels peaks() const;
  Levels means() const;
  std::vector<Levels> steps() const;

 private:
  void widen();

  std::array<std::int64_t, gauge::count> thousandths_{};
  Levels peaks_{};
  Span now_{0};
  Span step_{1000};
  std::vector<Levels> areas_;  ///< Level times milliseconds, for each step.
};

/// Makes results of the records that jobs' actors would send to the store.
class Stats {
 public:
  explicit Stats(std::span<const Node> nodes);

  void on_refused(const Job& job, const std::string& why);
  /// The first record of a job is that of its admission.
  void on_update(const Job& job, const JobUpdate& update, Span now);
  /// Time has passed with nothing to record.
  void advance(Span now) { timeline_.advance(now); }

  const Counts& counts() const { return counts_; }
  bool any_waiting() const { return waiting_ > 0; }
  bool any_waiting_for_blocks() const { return waiting_for_blocks_ > 0; }
  bool has_started(JobId job) const;
  std::optional<JobId> first_waiting() const;
  const std::string& first_refusal() const { return first_refusal_; }

  Results results() const;

 private:
  struct Queue {
    QueueResults results;
    std::vector<double> waits;
  };

  struct Size {
    LocalityResults results;  ///< With sums in place of means.
    std::int64_t started = 0;
    std::int64_t ended = 0;
  };

  struct Live {
    const Job* job = nullptr;
    Queue* queue = nullptr;
    Size* size = nullptr;  ///< Null unless it reads blocks.
    Span submitted{0};
    Span charged{0};  ///< Its queue's hours count what it has held until then.
    bool started = false;
    std::int64_t running = 0;
    std::int64_t pending = 0;
  };

  Live& admit(const Job& job, const JobSummary& summary, Span now);
  void note_attempt(Live& live, const TaskStatus& task, Span now);
  void note_counts(Live& live, const TaskCounts& counts, Span now);
  void note_end(const Live& live, State state, Span now);
  static void charge(const Live& live, Span now, QueueResults& queue);
  std::vector<QueueResults> queue_results() const;

  std::size_t nodes_;
  Levels capacity_{};
  Levels asked_{};  ///< By all jobs together.
  Counts counts_;
  std::int64_t tasks_started_ = 0;
  std::int64_t waiting_ = 0;
  std::int64_t waiting_for_blocks_ = 0;
  std::string first_refusal_;
  std::map<JobId, Live> live_;
  std::map<std::string, Queue> queues_;
  std::map<std::uint32_t, Size> sizes_;  ///< By the most tasks.
  Timeline timeline_;
};

}  // namespace heddle::workload
