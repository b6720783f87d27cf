#pragma once

#include <functional>
#include <optional>
#include <set>

#include "runtime/exec/forewarning.hpp"
#include "runtime/exec/gauge.hpp"
#include "runtime/exec/leases.hpp"
#include "runtime/exec/spawn.hpp"

namespace heddle::keeper {

/// The processes of one attempt, from its start until the last is gone. They are all the
/// descendants that this process has.
class Family {
 public:
  Family(Leader leader, const Launch& launch, const TaskCgroup& cgroup, const Leases& leases);

  Clock::time_point next_look() const;
  bool is_ending() const { return outcome_.has_value(); }
  Outcome outcome() const;

  /// Whether any process is left. `on_exit` hears of each that has gone, with its wait status.
  bool reap(const std::function<void(pid_t, int)>& on_exit);

  /// What there is to report, when that is due: often at first, and seldom later.
  std::optional<Vitals> take_vitals();

  /// The launch's times have changed.
  void retime();

  /// A task that has lost a process to its memory limit gets no grace period.
  void mind_memory();
  /// Sends whatever signal its time limit, its lease or its grace period calls for by now.
  void keep_time();

  /// TERM now, and KILL after the grace period. The first cause of a task's end is its outcome.
  void end(Outcome outcome);
  /// KILL now, even within a grace period.
  void kill(Outcome outcome = {});
  /// Passed over once its end is decided.
  void notify(const Notice& notice);

 private:
  void on_leader_exit(int status);
  void mind_lease();
  void mind_warning();
  void decide(Outcome outcome);
  void terminate();

  Leader leader_;
  const Launch& launch_;
  const TaskCgroup& cgroup_;
  const Leases& leases_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point deadline_;
  Clock::time_point warning_due_;
  bool warned_ = false;
  Clock::time_point next_measure_;
  Clock::time_point next_report_;
  Gauge gauge_;
  Forewarning forewarning_;
  bool fenced_ = false;  ///< Its lease has run out, whatever renewal may follow.
  std::optional<Outcome> outcome_;
  std::set<pid_t> terminated_;
};

/// That of a process with this wait status.
Outcome outcome_of(int status);

/// The outcome of an attempt that never got as far as its command.
Outcome failure_to_start(const BadCommand& fault, const Launch& launch, const TaskCgroup& cgroup);

}  // namespace heddle::keeper
