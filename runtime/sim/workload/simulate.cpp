#include "runtime/sim/workload/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "actors/queue/state/rack_table.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "protocol/model/wording.hpp"
#include "runtime/agent/local_agent.hpp"
#include "runtime/manager/validation.hpp"
#include "runtime/sim/local_cluster.hpp"
#include "runtime/sim/workload/heartbeat_driver.hpp"
#include "runtime/sim/workload/rng.hpp"
#include "runtime/sim/workload/stats.hpp"
#include "runtime/sim/workload/workload.hpp"

namespace heddle::workload {
namespace {

/// Ends each task when its time is up. A task ignores notice of a preemption.
class PretendTasks {
 public:
  explicit PretendTasks(Loop& loop) : loop_{loop} {}

  /// With no `run_time` it never ends, whatever its time limit.
  void start(LocalAgent& agent, const Launch& launch, std::optional<Span> run_time) {
    auto& task = tasks_[launch.key] = {.agent = &agent, .outcome = {State::succeeded, 0}};
    if (!run_time) return;
    if (launch.time_limit > Span{0} && *run_time > launch.time_limit) {
      run_time = launch.time_limit;
      task.outcome = {State::timed_out, exit_code::timed_out};
    }
    task.ends = loop_.now() + *run_time;
    const auto ending = endings_.emplace(task.ends, launch.key).first;
    if (ending == endings_.begin()) set_alarm();
  }

  // As on a real node, a task that ends within its grace period counts as preempted.
  void notify(const Notice& notice) {
    auto& task = tasks_.at(notice.key);
    if (task.ends <= loop_.now() + notice.grace)
      task.outcome = {State::preempted, 0, notice.reason};
  }

  void drop(const AttemptKey& key) { endings_.erase({tasks_.extract(key).mapped().ends, key}); }

 private:
  struct Task {
    LocalAgent* agent = nullptr;
    TimePoint ends = never;
    Outcome outcome;
  };

  // Together, so that the scheduler does not give a gang's nodes away one at a time.
  void end_those_due() {
    while (!endings_.empty() && endings_.begin()->first <= loop_.now()) {
      const auto ended = tasks_.extract(endings_.extract(endings_.begin()).value().second);
      ended.mapped().agent->finish(ended.key(), ended.mapped().outcome);
    }
    if (!endings_.empty()) set_alarm();
  }

  void set_alarm() {
    alarm_ = loop_.after(endings_.begin()->first - loop_.now(), [this] { end_those_due(); });
  }

  Loop& loop_;
  std::map<AttemptKey, Task> tasks_;
  std::set<std::pair<TimePoint, AttemptKey>> endings_;
  Loop::Timer alarm_;
};

constexpr std::string_view only_memory_counts =
    "only memory counts (DefaultResourceCalculator, or dominant = false)";

/// Blocks are spread over racks, so these must be known before the ledger looks them up.
std::vector<Node> with_racks(std::vector<Node> nodes, const Config& config) {
  const RackTable table{config};
  HostNames hosts;
  for (const auto& node : nodes) hosts.add(node.name);
  for (auto& node : nodes) {
    if (!node.rack.empty()) continue;
    const auto [rack, ambiguity] = table.look_up(node.name, hosts);
    if (!ambiguity.empty()) throw Error{fmt::format("node {}: {}", quote(node.name), ambiguity)};
    node.rack = rack;
  }
  return nodes;
}

/// Where only memory counts, memory that is ample would let a node run any number of tasks.
/// So each processor becomes the least allocation, which is what each task then gets.
Workload with_memory_for_cpus(Workload workload, Setup& setup) {
  const auto each = amount_of(setup.config.minimum_allocation, kind::memory);
  for (auto& node : setup.nodes) node.memory_mb = std::llround(node.cpus * each);
  for (auto& job : workload.jobs) job.memory_mb = 0;
  workload.warnings.push_back(fmt::format(
      "{}, so each processor stands for {:.0f} MiB, which each task takes whatever it requested; "
      "--nodes FILE gives the nodes their real memory",
      only_memory_counts, each));
  return workload;
}

void warn_of_overuse(Results& results, const Config& config) {
  constexpr std::array names{"CPUs", "memory", "GPUs"};
  constexpr double rounding = 1e-6;
  for (const auto& use : results.utilisation) {
    if (use.peak <= 1 + rounding) continue;
    auto& warning = results.warnings.emplace_back(fmt::format(
        "at the peak, tasks hold {:.2f}% of the {}", 100 * use.peak, names.at(use.gauge)));
    if (use.gauge == gauge::cpus && !config.dominant)
      warning += fmt::format(", since {}; none is slowed by that here", only_memory_counts);
  }
}

/// The scheduler matches a part of a name, and an A10 must not pass for an A100.
std::string bracketed(std::string_view model) { return fmt::format("[{}]", model); }

wire::NodeSpec node_spec(const Node& node) {
  wire::NodeSpec spec{.name = node.name, .rack = node.rack};
  spec.resources = {{kind::cpus, node.cpus}, {kind::memory, static_cast<double>(node.memory_mb)}};
  for (int index = 0; index < node.gpus; ++index) {
    spec.devices.push_back({.id = std::to_string(index),
                            .type = kind::gpu,
                            .model = bracketed(node.gpu_model),
                            .simulated = true,
                            .state = DeviceState::free});
  }
  return spec;
}

/// The wish for exactly these models of GPU.
std::string wish_for(std::span<const std::string> models) {
  std::set<std::string> distinct;
  for (const auto& model : models) distinct.insert(bracketed(model));
  return fmt::format("{}", fmt::join(distinct, "|"));
}

/// Why the job is refused or waits, with the models of GPU spelt as in the files.
std::string word_for(const Job& job, Cause cause, std::string_view fallback) {
  const std::set models(job.gpu_models.begin(), job.gpu_models.end());
  for (auto& [name, value] : cause.fields) {
    if (name.ends_with("model")) value = fmt::format("{}", fmt::join(models, "|"));
    if (name.ends_with("models")) std::erase_if(value, [](char c) { return c == '[' || c == ']'; });
  }
  return word(cause, Audience::simulation, fallback);
}

/// Submits each job when it is due, and reads the records that a manager would store.
class Player {
 public:
  Player(const Workload& workload, Setup setup)
      : workload_{workload},
        setup_{std::move(setup)},
        nodes_{with_racks(std::move(setup_.nodes), setup_.config)},
        rng_{setup_.seed, nodes_},
        stats_{nodes_},
        cluster_{setup_.config,
                 {},
                 {.on_update = std::bind_front(&Player::record, this),
                  .on_start =
                      [this](LocalAgent& agent, const Launch& launch) {
                        tasks_.start(agent, launch, run_time(launch.key));
                      },
                  .on_notice = [this](const Notice& notice) { tasks_.notify(notice); },
                  .on_taken_back = [this](const AttemptKey& key, auto&) { tasks_.drop(key); }}},
        heartbeats_{loop_, setup_.config, nodes_.size(),
                    [this](auto id) { agents_[id]->heartbeat(); }} {}

  Results play() {
    std::vector<wire::NodeSpec> specs;
    std::ranges::transform(nodes_, std::back_inserter(specs), node_spec);
    cluster_.add_nodes(std::move(specs));
    for (const auto& node : nodes_) agents_.push_back(&cluster_.agent(node.name));

    for (std::size_t index = 0; index < workload_.jobs.size(); ++index) {
      const auto& job = workload_.jobs[index];
      if (job.follows) continue;
      loop_.advance(job.arrives - now());
      submit(index);
      loop_.settle();
      if (workload_.fills) turn_away_if_waiting();
    }

    if (workload_.fills) stats_.advance(now() + std::chrono::seconds{1});
    while (!workload_.fills && !live_.empty()) {
      if (!loop_.advance_to_next(TimePoint{limits::simulated_time})) break;
    }
    return conclude();
  }

 private:
  Span now() const { return std::chrono::floor<Span>(loop_.now().time_since_epoch()); }

  JobSpec spec_of(std::size_t index) const {
    const auto& job = workload_.jobs[index];
    JobSpec spec{.queue = job.queue, .command = {"simulated"}, .tasks = job.tasks};
    spec.cpus = job.cpus;
    spec.memory_mb = job.memory_mb;
    spec.gpus = job.gpus;
    spec.gpu_model = wish_for(job.gpu_models);
    spec.time_limit = job.time_limit;
    for (std::uint32_t task = 0; task < job.tasks && job.replicas > 0; ++task)
      spec.each.push_back({.hosts = rng_.hosts_of_block(index, task, job.replicas)});
    spec = validate(std::move(spec));
    // The limit on a gang's size is for the environments of real processes, and there are none.
    spec.gang = job.gang;
    return spec;
  }

  std::optional<Span> run_time(const AttemptKey& key) const {
    const auto index = live_.at(key.job);
    const auto& job = workload_.jobs[index];
    if (!job.runs_for) return std::nullopt;
    return rng_.vary(index, key.task, *job.runs_for, job.spread);
  }

  void submit(std::size_t index) {
    const auto& job = workload_.jobs[index];
    const auto refused = [this, &job](const Error& error) {
      stats_.on_refused(job, word_for(job, error.cause(), error.what()));
    };
    Submission submission{.queue = job.queue, .user = job.user};
    if (!job.group.empty()) submission.groups = {job.group};
    try {
      submission.job = std::make_shared<const JobSpec>(spec_of(index));
    } catch (const Error& error) {
      return refused(error);
    }
    supervisor_.submit({std::move(submission)}, [=, this](const auto& result) {
      if (result.refusal) return refused(error_of(*result.refusal));
      live_[result.value.id] = index;
      record(result.value.first.value());
      supervisor_.begin(result.value.id);
    });
  }

  void turn_away_if_waiting() {
    if (live_.empty()) return;
    const auto id = live_.rbegin()->first;
    if (stats_.has_started(id)) return;
    supervisor_.cancel(id, "it does not fit");
    loop_.settle();
  }

  void record(const JobUpdate& update) {
    const auto& summary = update.standing.summary;
    const auto index = live_.at(summary.id);
    const auto& jobs = workload_.jobs;
    stats_.on_update(jobs[index], update, now());
    for (const auto& each : update.attempts) {
      const auto& task = each.attempt.status;
      if (task.state == State::running && setup_.on_start) setup_.on_start(jobs[index], task);
    }

    if (is_final(summary.state)) live_.erase(summary.id);
    if (summary.state == State::succeeded && index + 1 < jobs.size() && jobs[index + 1].follows)
      submit(index + 1);
    heartbeats_.on_change(heartbeats_needed());

    const auto submitted = static_cast<std::size_t>(stats_.counts().submitted);
    if (setup_.on_progress)
      setup_.on_progress({workload_.fills ? submitted : submitted - live_.size(), now()});
  }

  HeartbeatDriver::Need heartbeats_needed() const {
    if (setup_.all_heartbeats && !live_.empty()) return HeartbeatDriver::Need::all;
    if (stats_.any_waiting_for_blocks()) return HeartbeatDriver::Need::every_node;
    return stats_.any_waiting() ? HeartbeatDriver::Need::some : HeartbeatDriver::Need::none;
  }

  /// What `heddle why` would say.
  Reason why_it_waits(JobId job) {
    Reason why;
    supervisor_.explain({job}, Detail::chief_reason, [&](JobSupervisor::Reasons all) {
      if (!all[job].empty()) why = all[job].front();
    });
    loop_.run_actors();
    return why;
  }

  Results conclude() {
    auto results = stats_.results();
    if (results.jobs.refused == results.jobs.submitted)
      throw Error{fmt::format("every job is refused, starting with {}", stats_.first_refusal())};
    results.format = workload_.format;
    results.fills = workload_.fills;
    results.warnings = workload_.warnings;
    if (results.jobs.refused > 0) {
      results.warnings.push_back(fmt::format("{} job(s) were refused, such as {}",
                                             results.jobs.refused, stats_.first_refusal()));
    }
    if (const auto id = stats_.first_waiting()) {
      const auto& job = workload_.jobs[live_.at(*id)];
      const auto reason = why_it_waits(*id);
      results.warnings.push_back(fmt::format("{} job(s) still wait at the end, such as {}: {}",
                                             results.jobs.waiting, quote(job.name),
                                             word_for(job, reason.cause, reason.message)));
    }
    warn_of_overuse(results, setup_.config);
    return results;
  }

  const Workload& workload_;
  Setup setup_;
  std::vector<Node> nodes_;
  Rng rng_;
  Stats stats_;
  LocalCluster cluster_;
  VirtualLoop& loop_{cluster_.loop()};
  JobSupervisor& supervisor_{cluster_.supervisor()};
  std::vector<LocalAgent*> agents_;
  PretendTasks tasks_{loop_};
  HeartbeatDriver heartbeats_;
  std::map<JobId, std::size_t> live_;  ///< Each with its place in the workload.
};

}  // namespace

Results simulate(const Workload& workload, Setup setup) {
  if (workload.fills) setup.config.preemption.enabled = false;
  if (setup.config.dominant || std::ranges::none_of(setup.nodes, &Node::memory_is_made_up))
    return Player{workload, std::move(setup)}.play();
  const auto adapted = with_memory_for_cpus(workload, setup);
  return Player{adapted, std::move(setup)}.play();
}

}  // namespace heddle::workload
