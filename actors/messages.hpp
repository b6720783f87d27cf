#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/interfaces.hpp"
#include "actors/node/node_health.hpp"
#include "actors/queue/types.hpp"
#include "protocol/model/allocation.hpp"
#include "protocol/model/config.hpp"
#include "protocol/wire/wire.hpp"

// The manager's actors: what each accepts, and the messages themselves. A function in a message
// is how the answer leaves the actors; it runs on the thread of the one that answers.
namespace heddle {

class Application;
class Job;
class Leaf;
class Ledger;

namespace msg {

// clang-format off
struct Heartbeat; struct Connect; struct Disconnect; struct Drain; struct Forget; struct Tick;
struct Start; struct Stop; struct Offer; struct NodeJoined; struct NodeChanged;
struct DeviceChanged; struct DevicesAdvised; struct NodeLeft; struct Submit; struct Asks;
struct Adjust; struct Bound; struct Blacklist; struct Release; struct Finish; struct Reconfigure;
struct DeclareLabel; struct Explain; struct Survey; struct Audit; struct News; struct Begin;
struct Cancel; struct Turns; struct Recall;
struct Expect; struct FindPort; struct Round; struct Call;
struct Amend; struct Revise; struct UsageChanged;
// clang-format on

}  // namespace msg

using NodeHandle = Accepts<msg::Heartbeat, wire::Ended, msg::Start, msg::Stop, wire::DeviceReport,
                           wire::DeviceAdvice, msg::Connect, msg::Disconnect, msg::Drain,
                           msg::Forget, msg::Tick, msg::Recall, msg::Expect, Notice, Eviction,
                           msg::FindPort, wire::FreePort, Retime, FailureReport>;

using QueueHandle = Accepts<msg::Turns, msg::Tick, msg::Round, msg::Offer, msg::Bound, msg::Release,
                            msg::Asks, msg::Adjust, msg::Blacklist, msg::Submit, msg::Finish,
                            msg::NodeJoined, msg::NodeChanged, msg::DeviceChanged,
                            msg::DevicesAdvised, msg::NodeLeft, msg::Reconfigure, msg::DeclareLabel,
                            msg::Explain, msg::Survey, msg::Audit, msg::Revise, msg::UsageChanged>;

/// The root sees every application like this.
using ApplicationHandle = Accepts<msg::News>;
/// An application that runs its grants as tasks.
using JobHandle = Accepts<msg::News, wire::Ended, wire::FreePort, msg::Begin, msg::Cancel>;
/// The same, for a native job.
using NativeHandle =
    Accepts<msg::News, wire::Ended, wire::FreePort, msg::Begin, msg::Cancel, msg::Amend, msg::Tick>;
/// The same, for one whose master says what to ask for and what to run.
using MasterHandle =
    Accepts<msg::News, wire::Ended, wire::FreePort, msg::Begin, msg::Cancel, msg::Call, msg::Tick>;
/// Hears of an application's grants through its lease.
using OwnerHandle = Accepts<msg::News>;

namespace msg {

/// Called with the reason for a refusal, or with nothing.
using Answer = std::function<void(const std::string& refusal)>;

// To a node

struct Heartbeat {
  std::chrono::milliseconds sent{0};
  std::string trouble;
};
/// An earlier manager knew this node.
struct Recall {
  wire::NodeSpec spec;
  std::string home;
  std::optional<std::string> drain_reason;
  Answer answer;
};
/// An earlier manager started this attempt there.
struct Expect {
  AttemptKey key;
  std::chrono::milliseconds lease{0};
  JobHandle job;
};
struct Connect {
  wire::Join join;
  /// A `wire::Failure` also ends the connection.
  std::function<void(wire::Body)> to_agent;
  Answer answer;
};
struct Disconnect {};
struct Drain {
  bool draining = true;
  std::string reason;
};
struct Forget {
  Answer answer;
};
struct Tick {};
struct Start {
  Launch launch;
  JobHandle job;
};
struct Stop {
  AttemptKey key;
};
/// The job is answered with a `wire::FreePort`.
struct FindPort {
  AttemptKey key;
  JobHandle job;
};

// From a node to the root

struct Offer {
  NodeId node = 0;
};
struct NodeJoined {
  NodeId node = 0;
  NodeHandle handle;
  wire::NodeSpec spec;
  Answer answer;
  bool recalled = false;
};
struct NodeChanged {
  NodeId node = 0;
  NodeCondition condition;
};
struct DeviceChanged {
  NodeId node = 0;
  wire::DeviceReport report;
};
struct DevicesAdvised {
  NodeId node = 0;
  wire::DeviceAdvice advice;
};
struct NodeLeft {
  NodeId node = 0;
  bool forget = false;
};

// From applications and their owners to the root

struct Submit {
  Submission submission;
  /// Spawns the application's actor, once it has been admitted.
  std::function<ApplicationHandle(Admission)> admitted;
  Answer refused;
};
struct Asks {
  AppId app = 0;
  std::vector<Ask> asks;  ///< All of them apply, or none.
  Answer answer;
};
struct Adjust {
  AppId app = 0;
  Adjustment adjustment;
};
/// The answer to news that the root is waiting on.
struct Bound {
  Adjust adjust;
};
struct Blacklist {
  AppId app = 0;
  std::vector<std::string> add;
  std::vector<std::string> remove;
};
struct Release {
  std::vector<GrantId> grants;
};
struct Finish {
  AppId app = 0;
};

struct Revise {
  AppId app = 0;
  std::string queue;
  Revision revision;
  bool privileged = false;
  Answer answer;  ///< Of a job that has finished, the time is only checked.
};
struct UsageChanged {
  std::string queue;
  RecentUsage usage;
};

// From operators to the root

struct Reconfigure {
  std::shared_ptr<const Config> config;
  std::function<void(const std::string& refusal, std::vector<std::string> warnings)> answer;
};
struct DeclareLabel {
  std::string label;
  bool exclusive = true;
  Answer answer;
};
struct Explain {
  std::vector<AppId> apps;
  Detail detail = Detail::all;
  std::function<void(std::vector<Explained>)> answer;
};
/// One round of YARN's preemption.
struct Round {};
struct Survey {
  std::function<void(wire::ClusterStatus)> answer;
  bool queues_only = false;
};
/// Shows the books themselves, at a moment between turns: the ledger, then every leaf's.
struct Audit {
  std::function<void(const Ledger&)> ledger;
  std::function<void(const Leaf&)> leaf;
};

/// From the root to itself: all that came before has been read, so it may go on by itself.
struct Turns {};

// To an application

struct News {
  AppId app = 0;
  std::vector<Event> events;
  std::vector<NodeHandle> nodes;  ///< For a native job, those of its grants, in order.
  bool awaited = false;           ///< The root makes no further offer until it is `Bound`.
};
struct Begin {};
struct Cancel {
  std::string why;
};
/// From an application's master. `then` runs once what `use` has changed has been recorded.
struct Call {
  std::function<void(Application&)> use;
  std::function<void()> then;
};
/// The same, from a native job's owner.
struct Amend {
  std::function<void(Job&)> use;
  std::function<void()> then;
};

}  // namespace msg

}  // namespace heddle
