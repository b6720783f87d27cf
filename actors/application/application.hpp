#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "actors/application/launch.hpp"
#include "protocol/model/job_update.hpp"

namespace heddle {

/// The life of a job in YARN's manner. Its first task is a master, which asks for containers and
/// says what to run in them. Each container is a task with one attempt; if the master fails, they
/// are all stopped and another master begins afresh.
class Application {
 public:
  /// What its master has yet to hear.
  struct Delivery {
    std::vector<std::uint32_t> granted;
    std::vector<std::uint32_t> ended;
    std::map<std::uint32_t, bool> warned;  ///< Of preemption, and whether that is certain.
  };

  /// What it wants of the root, other than what its master asks for there directly.
  struct Wishes {
    std::vector<Ask> asks;
    std::vector<std::string> avoid;
    std::vector<std::string> allow;
  };

  /// `spec` is the master's. Its key is the application's name.
  Application(std::shared_ptr<const JobSpec> spec, const std::string& user, Admission admission,
              std::uint64_t epoch, MasterState master);
  void restore(JobUpdate history);

  JobId id() const { return summary_.id; }
  bool is_over() const { return is_final(summary_.state); }
  static std::chrono::milliseconds lease() { return {}; }
  NodeId node_of(std::uint32_t task) const { return containers_.at(task).grant.node; }

  /// Call it before anything else that happens at that time.
  void advance(TimePoint now);
  TimePoint next_deadline() const;
  void begin();
  void cancel(std::string why);
  /// The root will not take its ask for a master.
  void refuse(std::string why);

  // From the root and from nodes.
  void hear(const Grant& grant);
  void hear(const Revoked& revoked);
  void hear(const Warned& warned);
  void hear(const Spared& spared);
  void hear(const Evicted& evicted);
  void hear(const wire::Ended& ended);

  // From the master, which only the present attempt's may call.
  bool is_present(std::uint32_t attempt) const {
    return attempt == master_.attempt && !master_.ending;
  }
  void enrol(MasterAddress address);
  /// The root has taken these.
  void note(std::span<const Ask> asks);
  void avoid(std::span<const std::string> add, std::span<const std::string> remove);
  void release(std::uint32_t task);
  /// Also tells that the last delivery has arrived.
  Delivery collect();
  void finish(Ending ending);
  /// Returns why not, if the container is not waiting to be started on that node.
  std::string start(std::uint32_t task, const std::string& node,
                    std::map<std::string, std::string> env);

  // What the calls since the last time mean for nodes, for the root and for the job's record.
  std::vector<NodeOrder> take_orders() { return std::exchange(orders_, {}); }
  std::vector<GrantId> take_releases() { return std::exchange(releases_, {}); }
  Wishes take_wishes() { return std::exchange(wishes_, {}); }
  JobUpdate take_update();

 private:
  struct Container {
    wire::Attempt attempt;
    ContainerTerms terms;
    GrantId grant;
    std::vector<DeviceShare> devices;
    std::optional<std::string> stopping;  ///< Why.
  };

  struct Want {
    Amounts size;
    std::int64_t count = 0;
  };

  Container* holder_of(GrantId grant);
  void order(const Container& container, auto what);
  void launch(const Container& container, std::map<std::string, std::string> env);
  void seek_master();
  void withdraw_wishes();
  void stop(std::uint32_t task, std::string why);
  void stop_all(const std::string& why);
  void end(std::uint32_t task, Outcome outcome);
  void on_master_ended(const TaskStatus& task);
  void fail_attempt(Ending failure, bool counts);
  void wind_up(Ending ending);
  void conclude();

  std::shared_ptr<const JobSpec> spec_;
  Admission admission_;
  std::uint64_t epoch_;
  JobSummary summary_;
  MasterState master_;
  bool cancelled_ = false;
  TimePoint now_;

  std::uint32_t next_task_ = 0;
  std::map<std::uint32_t, Container> containers_;
  std::map<std::uint64_t, std::uint32_t> task_by_grant_;
  std::map<std::uint32_t, TimePoint> unstarted_;  ///< When each expires, and so the first first.
  std::optional<std::uint32_t> master_task_;
  TimePoint master_deadline_ = TimePoint::max();

  std::map<int, Want> wants_;  ///< By priority.
  std::set<std::string> avoided_;
  Delivery delivery_;
  std::size_t ends_delivered_ = 0;  ///< The first of those that are `unreported`.

  std::vector<NodeOrder> orders_;
  std::vector<GrantId> releases_;
  Wishes wishes_;
  std::vector<AttemptRecord> changed_;
};

/// What one task of the job needs.
Amounts amounts_of(const JobSpec& job);

}  // namespace heddle
