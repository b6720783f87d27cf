#pragma once

#include <deque>
#include <list>
#include <map>

#include "heddle/scheduler.hpp"
#include "runtime/embed/station.hpp"

namespace heddle::embedded {

/// Makes a job of each ask, and a grant of each of its attempts. So an ask is ordered, limited,
/// placed, preempted and explained by the same actors as any other job.
class Broker {
 public:
  using AskId = std::uint64_t;

  /// They may call the broker. Only `cancel` and `remove_node` call one back.
  struct Listener {
    std::function<void(Grant)> on_grant;
    std::function<void(Preemption)> on_preemption;
    std::function<void(Revoked)> on_revoked;
    /// The last word: why the ask is refused, or nothing once all of it has had its turn.
    std::function<void(AskId, const std::string& refusal)> on_over;
    /// If set, it is called in place of releasing a grant.
    std::function<void(GrantId)> on_release;
    std::function<void(Refused)> on_refused;
  };

  explicit Broker(Venue venue) : venue_{std::move(venue)}, inbox_{venue_} { beat(); }

  const Venue& venue() const { return venue_; }

  void add_node(const wire::NodeSpec& spec, const DeviceManager::Setup& devices);
  void remove_node(const std::string& name);
  /// Removes every node, and takes no more asks.
  void close(const Task& then);

  AskId place(const Ask& ask, bool may_use_gpu_nodes, Listener listener);
  void hand_over(AskId id, Listener listener) { asks_.at(id).listener = std::move(listener); }
  /// Revokes its grants. Its listener hears nothing more.
  void cancel(AskId id);
  void release(GrantId id, bool again);
  /// One that is over has no reasons.
  void explain(AskId id, const std::function<void(std::vector<Reason>)>& answer);
  void survey(std::function<void(Status)> answer);

 private:
  struct Placed {
    Tag tag = 0;
    Listener listener;
    JobId job = 0;  ///< Once it has been admitted, as are the next two.
    NativeHandle actor;
    Amounts size;
    std::map<AttemptKey, GrantId> grants;
  };

  struct Held {
    AskId ask = 0;
    AttemptKey key;
    Station* station = nullptr;
  };

  /// Nodes come and go one at a time, and what was sent after a change waits for it.
  void in_turn(Task step);
  void end_change();
  /// `then` is called once the root has been told. The station stays until its devices are clean.
  void dismiss(const std::string& name, const Task& then);
  void when_none_is_leaving(Task task);
  void beat();

  void submit(AskId id, const Ask& ask, bool may_use_gpu_nodes);
  void on_admitted(AskId id, JobId job, const NativeHandle& actor, Amounts size);
  void on_failed(AskId id, const TaskStatus& task);
  void conclude(AskId id, const std::string& refusal);
  Placed* placed_for(const AttemptKey& key);
  void on_start(const std::string& node, const Launch& launch);
  void on_notice(const Notice& notice);
  void on_taken_back(const AttemptKey& key, const std::string& why);

  Venue venue_;
  Inbox inbox_;
  std::map<std::string, std::unique_ptr<Station>> stations_;
  std::vector<NodeId> vacant_ids_;
  std::list<std::unique_ptr<Station>> leaving_;
  Task after_the_last_;
  bool nodes_are_changing_ = false;
  std::deque<Task> deferred_;

  std::map<AskId, Placed> asks_;
  std::map<JobId, AskId> by_job_;
  std::map<GrantId, Held> grants_;
  AskId last_ask_ = 0;
  GrantId last_grant_ = 0;
};

}  // namespace heddle::embedded
