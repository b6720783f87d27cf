#pragma once

#include <set>

#include "runtime/agent/allocation_hints.hpp"
#include "runtime/agent/task_table.hpp"
#include "runtime/embed/venue.hpp"

namespace heddle::embedded {

/// A node's agent, for work that the service does itself. Devices go through their lifecycle as on
/// any node, but where a launcher would start a process, this one reports a grant.
class Station final : private Launcher {
 public:
  struct Listener {
    std::function<void(const Launch&)> on_start;
    std::function<void(const Notice&)> on_notice;
    std::function<void(const AttemptKey&, const std::string& why)> on_taken_back;
  };

  /// `on_joined` is called once the root has taken or refused the node.
  Station(const Venue& venue, NodeId id, wire::NodeSpec spec, const DeviceManager::Setup& devices,
          Listener listener, Task on_joined);

  NodeId id() const { return id_; }
  void heartbeat() const;
  void finish(const AttemptKey& key, bool again);
  /// Takes back all that it has started. `on_forgotten` is called once the root has been told, and
  /// then `on_idle` once the devices have been released and scrubbed.
  void leave(const Task& on_forgotten, const Task& on_idle);

 private:
  void obey(wire::Body order);
  void on_device_event(const std::string& device, device::Event event);
  void check_idleness();
  void take_back(const AttemptKey& key, const Outcome& outcome, const std::string& why);

  void start(const Launch& launch, const std::vector<DeviceNode>& denied) override;
  void stop(const AttemptKey& key) override;
  void notify(const Notice& notice) override { listener_.on_notice(notice); }
  void evict(const Eviction& eviction) override;
  // These are about processes.
  void open(Handlers) override {}
  void retime(const Retime&) override {}
  void call(std::uint64_t, channel::Call) override {}
  void renew_leases(std::chrono::steady_clock::time_point) override {}
  void forget(const AttemptKey&) override {}
  Output read_output(const AttemptKey&, OutputOffsets) override { return {}; }

  NodeId id_;
  Listener listener_;
  Inbox inbox_;
  NodeHandle actor_;
  std::vector<std::shared_ptr<AllocationHints>> hints_;
  DeviceManager devices_;
  TaskTable tasks_;
  bool leaving_ = false;
  Task on_idle_;
};

}  // namespace heddle::embedded
