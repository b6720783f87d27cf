#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "heddle/test_cluster.hpp"
#include "protocol/model/attempt.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle {

/// Sees every process start and end, and judges each start by Heddle's promises. It knows only
/// what really happened on the machines and the network, and nothing of the manager's records.
class SafetyChecker {
 public:
  explicit SafetyChecker(const Loop& loop) : loop_{loop} {}

  void on_start(const std::string& node, const Launch& launch);
  void on_warning(const AttemptKey& key, int signal);
  void on_end(const AttemptKey& key, State state);
  /// The machine has lost power, and with it the outcomes that it held.
  void on_wiped(const std::string& node);

  /// `timeout` is none while there is no manager, or it gives up no node.
  void on_manager(std::optional<Loop::Clock::duration> timeout);
  void on_heartbeat(const std::string& node);
  void on_forget(const std::string& node) { nodes_[node].may_be_given_up = true; }

  const std::vector<TestCluster::Process>& processes() const { return processes_; }
  const std::vector<std::string>& findings() const { return findings_; }

 private:
  struct Node {
    Loop::Clock::time_point last_heard;
    bool may_be_given_up = false;  ///< Until its next heartbeat.
    std::size_t excused = 0;  ///< The manager may have lost track of the processes before this.
    std::map<std::string, std::uint32_t> devices_held;
  };
  struct Detail {
    std::size_t place = 0;  ///< In `processes_`.
    std::vector<DeviceShare> devices;
    bool succeeded = false;
  };

  void judge_pair(const Detail& earlier, const Detail& later, const Launch& launch);
  void notice_silence(Node& node) const;
  void report(const TestCluster::Process& process, std::string_view finding);
  std::chrono::milliseconds elapsed() const;

  const Loop& loop_;
  std::optional<Loop::Clock::duration> timeout_;
  std::map<std::string, Node> nodes_;
  std::map<AttemptKey, Detail> details_;
  std::vector<TestCluster::Process> processes_;
  std::vector<std::string> findings_;
};

}  // namespace heddle
