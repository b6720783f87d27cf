#include "runtime/sim/workload/simulate.hpp"

#include <algorithm>
#include <cmath>

#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/application/job_actor.hpp"
#include "actors/queue/queue_actor.hpp"
#include "actors/queue/state/rack_table.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/manager/validation.hpp"
#include "runtime/sim/workload/agents.hpp"
#include "runtime/sim/workload/heartbeat_driver.hpp"
#include "runtime/sim/workload/rng.hpp"
#include "runtime/sim/workload/stats.hpp"

namespace heddle::workload {
namespace {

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

/// The scheduler's advice is for those who submit, and names options that a simulation lacks.
std::string without_advice(std::string message) {
  if (const auto aside = message.find(" (--"); aside != std::string::npos)
    message.erase(aside, message.find(')', aside) - aside + 1);
  const auto advice = message.rfind("; ");
  const auto option = message.find(" --", advice);
  if (option != std::string::npos && !message.substr(option).starts_with(" --queue"))
    message.erase(advice);
  return message;
}

/// Takes the place of the manager's desks: it submits each job when it is due, and reads the
/// records that the store would get.
class Player {
 public:
  Player(const Workload& workload, Setup setup)
      : workload_{workload},
        setup_{std::move(setup)},
        nodes_{with_racks(std::move(setup_.nodes), setup_.config)},
        rng_{setup_.seed, nodes_},
        stats_{nodes_},
        root_{spawn_queues(loop_.actors(), setup_.config, {})},
        agents_{loop_, std::bind_front(&Player::run_time, this)},
        heartbeats_{loop_, setup_.config, nodes_.size(),
                    [this](auto id) { agents_.send_heartbeat(id); }} {
    for (const auto& node : nodes_) {
      if (node.gpus > 0) models_.insert(node.gpu_model);
    }
  }

  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  ~Player() {
    caf::anon_send_exit(root_, caf::exit_reason::user_shutdown);
    loop_.run_actors();
  }

  Results play() {
    agents_.join(root_, nodes_);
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
  struct Live {
    std::size_t index = 0;
    JobHandle actor;
  };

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
    const auto index = live_.at(key.job).index;
    const auto& job = workload_.jobs[index];
    if (!job.runs_for) return std::nullopt;
    return rng_.vary(index, key.task, *job.runs_for, job.spread);
  }

  std::string reworded(const std::string& message, const Job& job) const {
    auto models = models_;
    models.insert(job.gpu_models.begin(), job.gpu_models.end());
    return with_plain_models(without_advice(message), models);
  }

  void submit(std::size_t index) {
    const auto& job = workload_.jobs[index];
    const auto refused = [this, &job](const std::string& why) {
      stats_.on_refused(job, reworded(why, job));
    };
    Submission submission{.queue = job.queue, .user = job.user};
    if (!job.group.empty()) submission.groups = {job.group};
    try {
      submission.job = std::make_shared<const JobSpec>(spec_of(index));
    } catch (const Error& error) {
      return refused(error.what());
    }
    auto admitted = std::bind_front(&Player::admit, this, index, submission.job);
    caf::anon_send(root_, msg::Submit{std::move(submission), std::move(admitted), refused});
  }

  ApplicationHandle admit(std::size_t index, const std::shared_ptr<const JobSpec>& spec,
                          Admission admission) {
    auto& live = live_[admission.app] = {.index = index};
    auto job = std::make_unique<heddle::Job>(spec, workload_.jobs[index].user, std::move(admission),
                                             /*epoch=*/1);
    record(job->take_update());
    live.actor =
        spawn_job(loop_.actors(), root_, std::move(job), std::bind_front(&Player::record, this));
    caf::anon_send(live.actor, msg::Begin{});
    return live.actor;
  }

  void turn_away_if_waiting() {
    if (live_.empty()) return;
    const auto& [id, newest] = *live_.rbegin();
    if (stats_.has_started(id)) return;
    caf::anon_send(newest.actor, msg::Cancel{"it does not fit"});
    loop_.settle();
  }

  void record(const JobUpdate& update) {
    const auto& summary = update.standing.summary;
    const auto index = live_.at(summary.id).index;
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
  std::string why_it_waits(JobId job) {
    std::string why;
    const auto answer = [&why](const std::vector<Explained>& all) {
      if (!all.empty() && !all.front().reasons.empty()) why = all.front().reasons.front().message;
    };
    caf::anon_send(root_, msg::Explain{{job}, Detail::chief_reason, answer});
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
      const auto& job = workload_.jobs[live_.at(*id).index];
      results.warnings.push_back(fmt::format("{} job(s) still wait at the end, such as {}: {}",
                                             results.jobs.waiting, quote(job.name),
                                             reworded(why_it_waits(*id), job)));
    }
    warn_of_overuse(results, setup_.config);
    return results;
  }

  const Workload& workload_;
  Setup setup_;
  std::vector<Node> nodes_;
  std::set<std::string> models_;
  Rng rng_;
  Stats stats_;
  VirtualLoop loop_{std::nullopt};
  QueueHandle root_;
  Agents agents_;
  HeartbeatDriver heartbeats_;
  std::map<JobId, Live> live_;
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
