#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/scheduler/dice.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {

/// Gives a cluster its nodes, and then breaks things at seeded moments. Each fault mends itself
/// in time. A seed turns on only some kinds, so that runs differ in kind as well as in order.
class Mayhem {
 public:
  static constexpr double cpus_per_node = 4;

  Mayhem(TestCluster& cluster, TestCluster::Options options, Dice& dice);

  /// Plans one fault for the near future, which may fall in the midst of a client's call.
  void plan();
  /// Lets devices work from now on, and moves time on until all else has mended.
  void stop();

  const Strings& nodes() const { return nodes_; }
  bool has_manager() const { return has_manager_; }
  int failovers() const { return failovers_; }
  /// Whether tasks have had cause to fail there.
  bool has_broken(const std::string& node) const { return broken_.contains(node); }
  bool has_broken_any() const { return !broken_.empty(); }

 private:
  using Deed = std::function<void()>;
  using Fault = void (Mayhem::*)(const std::string& node);

  void crash_manager(const std::string&);
  void fail_over(const std::string&);
  void fill_disk(const std::string&);
  void slow_disk(const std::string&);
  void crash_machine(const std::string& node);
  void crash_agent(const std::string& node);
  void partition(const std::string& node);
  void delay(const std::string& node);
  void crash_all(const std::string&);
  void break_node(const std::string& node);
  void fill_node_disk(const std::string& node);

  void restart_manager();
  void mend_later(Deed deed);
  void later(std::chrono::milliseconds span, Deed deed);
  void meddle_with_device();

  TestCluster& cluster_;
  TestCluster::Options options_;
  Dice& dice_;
  Strings nodes_;
  std::set<std::string> broken_;
  std::vector<Fault> faults_;
  bool devices_fail_;
  bool has_manager_ = true;
  int deeds_to_come_ = 0;
  int failovers_ = 0;
};

}  // namespace heddle::testing
