#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "heddle/cluster.hpp"
#include "heddle/error.hpp"
#include "heddle/job.hpp"
#include "protocol/model/attempt.hpp"
#include "protocol/wire/channel.hpp"
#include "protocol/wire/frame.hpp"

// What clients, agents and the manager say to each other. heddle.capnp is the schema, and
// explains each message.
namespace heddle::wire {

/// A manager serves this version and all earlier ones, so it is upgraded first.
inline constexpr std::uint32_t version = 2;

struct Hello {
  std::uint32_t version = wire::version;
  std::string token;
  bool login = false;
};
struct Directory {
  std::vector<std::string> managers;
  bool leads = true;
  std::int64_t epoch = 0;
  std::string realm;
  std::string trouble;

  bool operator==(const Directory&) const = default;
};

struct Done {};
struct Failure {
  std::string message;
  bool forbidden = false;
  Cause cause;
};

// Jobs

struct Submit {
  JobSpec spec;
  bool attach = false;
};
struct Submitted {
  JobId job = 0;
};
struct Show {
  JobId job = 0;
  std::uint32_t first_task = 0;
  bool outline = false;
};
struct ListJobs {
  bool all = false;
};
struct JobList {
  std::vector<JobSummary> jobs;
};
struct Cancel {
  JobId job = 0;
};
struct CancelTasks {
  JobId job = 0;
  std::vector<TaskRange> tasks;
};
struct RetryTasks {
  JobId job = 0;
  Retry which;
  std::optional<std::string> script;
};
struct Retried {
  std::uint32_t tasks = 0;
  bool new_script = false;
};
struct Hold {
  JobId job = 0;
  bool held = true;
};
struct Revise {
  JobId job = 0;
  Revision revision;
};
struct Why {
  JobId job = 0;
};
struct Reasons {
  std::vector<Reason> reasons;
};
struct Await {
  JobId job = 0;
};
struct Watch {
  JobId job = 0;
  std::uint64_t cursor = 0;
  std::chrono::milliseconds patience{0};
  bool attach = false;
};
struct Attempt {
  AttemptKey key;
  TaskStatus status;
  OutputOffsets output;
};
struct Progress {
  JobSummary job;
  std::vector<Attempt> changed;
  std::uint64_t cursor = 0;
  bool more = false;
};
struct ReadOutput {
  std::string node;
  AttemptKey key;
  OutputOffsets from;
  std::chrono::milliseconds patience{0};
  bool attached = false;
  std::string file;
};
struct Output {
  std::string out;
  std::string err;
  bool complete = false;
  OutputOffsets written;
  OutputOffsets skipped;
  std::vector<std::string> files;
};

struct Attached {
  std::uint64_t epoch = 0;
  JobId job = 0;
};

// The cluster

struct Survey {};
struct ClusterStatus {
  std::vector<NodeStatus> nodes;
  std::vector<QueueStatus> queues;
  std::vector<DeviceStatus> devices;
  std::string yarn_address;
  std::string web_address;
};
struct Drain {
  std::string node;
  std::string reason;
};
struct Resume {
  std::string node;
};
struct Forget {
  std::string node;
};
struct Reload {};
struct Reloaded {
  std::vector<std::string> warnings;
};
struct ReportUsage {
  std::int64_t first_day = 0;
  std::int64_t last_day = 0;
};
struct UsageReport {
  std::vector<Usage> usage;
};
struct LoggedIn {
  NewToken token;
  std::string address;
  std::string fingerprint;
  std::vector<std::string> managers;
};
struct CreateToken {
  std::string user;
  Role role = Role::user;
};
struct ListTokens {};
struct TokenList {
  std::vector<TokenStatus> tokens;
};
struct RevokeToken {
  std::string id;
};

// Agents

struct DeviceReport {
  std::string id;
  std::string type;
  std::string model;
  bool simulated = false;
  DeviceState state = DeviceState::discovered;
  std::string reason;
  std::int64_t memory_mb = 0;
  std::string pci_bus_id;
  int numa_node = -1;
  std::map<std::string, int> links;
  std::string bitstream;
};
struct DeviceAdvice {
  std::string type;
  std::vector<std::vector<std::string>> choices;
};
struct NodeSpec {
  std::string name;
  std::string rack;
  std::string label;
  Amounts resources;
  std::vector<DeviceReport> devices;
  std::vector<std::string> enforces;
  std::string address;
};
struct Join {
  NodeSpec node;
  std::uint64_t instance = 0;
  std::vector<AttemptKey> attempts;
  std::string home;
  std::chrono::milliseconds sent{0};
  std::string trouble;
};
struct YarnTerms {
  std::string key;
  std::string host;
  bool open = false;
  std::vector<std::string> fetch;
};
struct Joined {
  std::chrono::milliseconds heartbeat_period{0};
  YarnTerms yarn;
};
struct Heartbeat {
  std::chrono::milliseconds sent{0};
  std::string trouble;
};
struct Renewal {
  std::chrono::milliseconds sent{0};
};
struct Stop {
  AttemptKey key;
};
struct Ended {
  AttemptKey key;
  Outcome outcome;
};
struct Acknowledge {
  AttemptKey key;
};
struct FindPort {
  AttemptKey key;
};
struct FreePort {
  AttemptKey key;
  std::uint32_t port = 0;
};
struct ContainerPort {
  std::uint32_t port = 0;
};
struct StartContainer {
  std::uint64_t ticket = 0;
  std::string application;
  std::uint32_t task = 0;
  std::string context;
};
struct ContainerStarted {
  std::uint64_t ticket = 0;
  std::string refusal;
};

/// In the order of the schema's union.
using Body =
    std::variant<Hello, Done, Failure, Submit, Submitted, Show, JobStatus, ListJobs, JobList,
                 Cancel, Why, Reasons, Await, JobSummary, Watch, Progress, ReadOutput, Output,
                 Survey, ClusterStatus, Drain, Resume, Forget, Reload, Reloaded, Join, Joined,
                 Heartbeat, Launch, Stop, Ended, Acknowledge, DeviceReport, DeviceAdvice, Renewal,
                 CreateToken, NewToken, ListTokens, TokenList, RevokeToken, Notice, Eviction,
                 FindPort, FreePort, ContainerPort, StartContainer, ContainerStarted, CancelTasks,
                 RetryTasks, Retried, Hold, Revise, Retime, TaskStats, channel::Call,
                 channel::Answer, ReportUsage, UsageReport, LoggedIn, Directory, Attached>;

struct Envelope {
  std::uint64_t call = 0;
  Body body;
};

Frame encode(const Envelope& envelope);

/// Throws `Error` if the frame is not a message of this schema.
Envelope decode(const Frame& frame);
/// The same for a `Directory`. It is quick to pass over any other message.
std::optional<Directory> directory_in(const Frame& frame);

}  // namespace heddle::wire
