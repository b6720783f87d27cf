#pragma once

#include <functional>
#include <map>

#include "heddle/test_cluster.hpp"
#include "runtime/agent/keeper/launcher.hpp"
#include "runtime/agent/keeper/notice_state.hpp"
#include "runtime/sim/cluster/safety_checker.hpp"

namespace heddle {

/// A machine's processes, as scripts in virtual time. Like the keeper, it outlives agents.
class SimulatedLauncher final : public Launcher {
 public:
  using Scripts = std::function<Script(const Launch&)>;

  SimulatedLauncher(Loop& loop, std::string node, Scripts scripts, SafetyChecker& checker)
      : loop_{loop}, node_{std::move(node)}, scripts_{std::move(scripts)}, checker_{checker} {}

  void open(Handlers handlers) override;
  void start(const Launch& launch, const std::vector<DeviceNode>& denied) override;
  void stop(const AttemptKey& key) override;
  void notify(const Notice& notice) override;
  void evict(const Eviction& eviction) override;
  void retime(const Retime& retime) override;
  void call(std::uint64_t ticket, channel::Call call) override;
  void renew_leases(Loop::Clock::time_point sent) override;
  void forget(const AttemptKey& key) override;
  Output read_output(const AttemptKey& key, OutputOffsets from) override;
  std::string trouble() override { return disk_is_full_ ? "its disk is full" : ""; }

  void set_disk_full(bool full) { disk_is_full_ = full; }
  void set_fault(TestCluster::NodeFault fault) { fault_ = fault; }

  /// Its agent has gone.
  void close();
  /// The machine has lost power. Only files are left.
  void wipe();

  std::vector<const Launch*> running() const;
  void exit(const AttemptKey& key, int code);
  void write(const AttemptKey& key, Stream stream, const std::string& bytes);

 private:
  struct Process {
    Launch launch;
    bool started = false;
    Loop::Clock::time_point since;
    bool warned = false;
    Script script;
    NoticeState notices;
    std::optional<Outcome> verdict;  ///< How it will have ended, once it is being stopped.
    std::optional<Outcome> outcome;
    Loop::Timer own_end;
    Loop::Timer warning;
    Loop::Timer end_by_signal;
    Loop::Timer time_limit;
    Loop::Timer kill;
    Loop::Timer fence;
  };

  /// Null unless it runs.
  Process* find_running(const AttemptKey& key);
  void fail_to_start(Process& process, Outcome outcome);
  void set_alarms(Process& process);
  void warn(Process& process, int signal);
  void terminate(Process& process, Outcome verdict);
  bool is_within_lease(const Launch& launch) const;
  void mind_fence(Process& process);
  void conclude(Process& process, const Outcome& outcome) const;

  Loop& loop_;
  std::string node_;
  Scripts scripts_;
  SafetyChecker& checker_;
  std::optional<Loop::Clock::time_point> renewed_;
  Handlers handlers_;
  bool disk_is_full_ = false;
  TestCluster::NodeFault fault_ = TestCluster::NodeFault::none;
  Loop::Timer opening_;
  std::map<AttemptKey, Process> processes_;
  std::map<AttemptKey, Output> files_;
};

}  // namespace heddle
