#include "actors/application/application.hpp"

#include <ranges>

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

constexpr auto no_deadline = TimePoint::max();

}  // namespace

Amounts amounts_of(const JobSpec& job) {
  auto amounts = job.resources;
  amounts[kind::cpus] = job.cpus.value_or(1);
  amounts[kind::memory] = static_cast<double>(job.memory_mb.value_or(0));
  if (job.gpus > 0) amounts[kind::gpu] = job.gpus;
  return amounts;
}

Application::Application(std::shared_ptr<const JobSpec> spec, const std::string& user,
                         Admission admission, std::uint64_t epoch, MasterState master)
    : spec_{std::move(spec)},
      admission_{std::move(admission)},
      epoch_{epoch},
      summary_{.id = admission_.app,
               .name = spec_->name,
               .user = user,
               .queue = admission_.queue,
               .priority = admission_.priority,
               .application = spec_->key,
               .time_limit = admission_.time_limit},
      master_{std::move(master)} {}

// Whether a container had been started is not stored. Its node knows, and reports the others lost.
void Application::restore(JobUpdate history) {
  summary_ = std::move(history.standing.summary);
  cancelled_ = history.standing.cancelled;
  for (auto& record : history.attempts) {
    const auto task = record.attempt.key.task;
    next_task_ = task + 1;
    if (record.attempt.status.state != State::running) continue;
    const auto grant = admission_.grants[task];
    const auto terms = record.container.value_or(ContainerTerms{});
    task_by_grant_[grant.serial] = task;
    containers_[task] = {std::move(record.attempt), terms, grant};
    if (terms.attempt != master_.attempt) {
      stop(task, "its application master had failed");
    } else if (terms.priority == master_priority) {
      master_task_ = task;
    }
  }
  if (master_.ending && (cancelled_ || !master_.ending->by_master || !master_task_))
    stop_all("its application has ended");
}

// Time

void Application::advance(TimePoint now) {
  now_ = now;
  while (!unstarted_.empty() && unstarted_.begin()->second <= now) {
    stop(unstarted_.begin()->first,
         fmt::format("it was not started within {}", format_duration(limits::time_to_start)));
  }
  if (master_deadline_ > now) return;
  master_deadline_ = no_deadline;
  if (master_.ending) return stop_all("its application has ended");
  fail_attempt({.message = fmt::format("the application master was silent for {}",
                                       format_duration(limits::master_silence))},
               true);
}

TimePoint Application::next_deadline() const {
  return std::min(master_deadline_, unstarted_.empty() ? no_deadline : unstarted_.begin()->second);
}

// The master

void Application::begin() {
  if (master_.ending) {
    master_deadline_ = now_ + limits::master_farewell;
  } else if (master_task_ || master_.unmanaged) {
    master_deadline_ = now_ + limits::master_silence;
  } else {
    seek_master();
  }
}

void Application::seek_master() {
  if (wants_[master_priority].count > 0) return;
  const auto& want = wants_[master_priority] = {amounts_of(*spec_), 1};
  auto& ask =
      wishes_.asks.emplace_back(Ask{master_priority, want.size, {{std::string{anywhere}, 1}}});
  if (!spec_->label.empty()) ask.label = spec_->label;
}

void Application::refuse(std::string why) {
  wind_up({.exit_code = exit_code::heddle_error, .message = std::move(why)});
}

void Application::enrol(MasterAddress address) {
  master_.address = std::move(address);
  master_deadline_ = now_ + limits::master_silence;
  summary_.state = State::running;
}

void Application::note(std::span<const Ask> asks) {
  for (const auto& ask : asks) {
    const auto total = std::ranges::find(ask.counts, anywhere, &Ask::Count::place);
    if (total != ask.counts.end()) wants_[ask.priority] = {ask.size, total->count};
  }
}

void Application::avoid(std::span<const std::string> add, std::span<const std::string> remove) {
  for (const auto& host : add) {
    if (avoided_.size() < limits::hosts_per_job && avoided_.insert(host).second)
      wishes_.avoid.push_back(host);
  }
  for (const auto& host : remove) {
    if (avoided_.erase(host) > 0) wishes_.allow.push_back(host);
  }
}

void Application::release(std::uint32_t task) {
  if (task != master_task_) stop(task, "its application master released it");
}

Application::Delivery Application::collect() {
  master_deadline_ = now_ + limits::master_silence;
  auto& unreported = master_.unreported;
  unreported.erase(unreported.begin(),
                   unreported.begin() + static_cast<std::ptrdiff_t>(ends_delivered_));
  ends_delivered_ = unreported.size();
  return {std::exchange(delivery_.granted, {}), unreported, delivery_.warned};
}

// It is left to exit by itself, since it may have files to clear away.
void Application::finish(Ending ending) {
  ending.by_master = true;
  if (!master_task_) return wind_up(std::move(ending));
  master_.ending = std::move(ending);
  master_deadline_ = now_ + limits::master_farewell;
  withdraw_wishes();
}

void Application::on_master_ended(const TaskStatus& task) {
  master_task_.reset();
  if (master_.ending) return stop_all("its application has ended");
  if (task.state == State::timed_out) {
    return wind_up(
        {State::timed_out, exit_code::timed_out,
         fmt::format("{}, which queue {} gives to applications", task.message, summary_.queue)});
  }
  const auto code = task.exit_code.value_or(exit_code::heddle_error);
  const auto cause =
      task.message.empty()
          ? fmt::format("it exited with {}, and `heddle logs {} --task {}` has its output", code,
                        id(), task.index)
          : task.message;
  fail_attempt(
      {.exit_code = code == 0 ? 1 : code, .message = "the application master failed: " + cause},
      !is_blameless(task.state));
}

void Application::fail_attempt(Ending failure, bool counts) {
  if (counts && (++master_.failures > spec_->retries || master_.unmanaged))
    return wind_up(std::move(failure));
  ++master_.attempt;
  master_.address.reset();
  master_.unreported.clear();
  ends_delivered_ = 0;
  master_task_.reset();
  master_deadline_ = no_deadline;
  delivery_ = {};
  withdraw_wishes();
  stop_all("its application master had failed");
  seek_master();
}

void Application::withdraw_wishes() {
  for (const auto& [priority, want] : std::exchange(wants_, {})) {
    // With no size, so that it is valid whatever has become of the nodes.
    wishes_.asks.push_back({priority, {}, {{std::string{anywhere}, 0}}});
  }
  std::ranges::copy(std::exchange(avoided_, {}), std::back_inserter(wishes_.allow));
}

// Containers

Application::Container* Application::holder_of(GrantId grant) {
  const auto found = task_by_grant_.find(grant.serial);
  return found == task_by_grant_.end() ? nullptr : &containers_.at(found->second);
}

void Application::order(const Container& container, auto what) {
  orders_.emplace_back(container.grant.node).what = std::move(what);
}

void Application::hear(const Grant& grant) {
  if (next_task_ == limits::tasks_per_job) {
    wind_up({.message = fmt::format("it has had {} containers, which is the limit", next_task_)});
  }
  const auto want = wants_.find(grant.priority);
  if (want == wants_.end()) return releases_.push_back(grant.id);
  want->second.count = std::max<std::int64_t>(want->second.count - 1, 0);

  const auto task = next_task_++;
  auto& container =
      containers_[task] = {.attempt = {.key = {epoch_, id(), task, 1},
                                       .status = {.index = task,
                                                  .state = State::running,
                                                  .node = grant.site->host.name,
                                                  .locality = grant.level,
                                                  .attempts = 1}},
                           .terms = {want->second.size, grant.priority, master_.attempt},
                           .grant = grant.id,
                           .devices = grant.devices};
  for (const auto& share : grant.devices) container.attempt.status.devices.push_back(share.id);
  task_by_grant_[grant.id.serial] = task;
  changed_.push_back(
      {.attempt = container.attempt, .shares = grant.devices, .container = container.terms});
  summary_.state = State::running;

  if (grant.priority == master_priority) {
    wants_.erase(want);
    master_task_ = task;
    master_deadline_ = now_ + limits::master_silence;
    launch(container, spec_->env);
  } else {
    unstarted_[task] = now_ + limits::time_to_start;
    delivery_.granted.push_back(task);
  }
}

std::string Application::start(std::uint32_t task, const std::string& node,
                               std::map<std::string, std::string> env) {
  const auto found = containers_.find(task);
  if (found == containers_.end()) return "it has expired, or was released or preempted";
  if (found->second.attempt.status.node != node) return "it was granted on another node";
  if (unstarted_.erase(task) == 0) return "it has been started before";
  launch(found->second, std::move(env));
  return {};
}

void Application::launch(const Container& container, std::map<std::string, std::string> env) {
  const auto& [key, status, output] = container.attempt;
  env["HEDDLE_JOB"] = std::to_string(key.job);
  env["HEDDLE_TASK"] = std::to_string(key.task);
  env["HEDDLE_ATTEMPT"] = std::to_string(container.terms.attempt);
  env["HEDDLE_NODE"] = status.node;
  const auto& size = container.terms.size;
  order(container,
        Launch{.key = key,
               .command = spec_->command,
               .env = std::move(env),
               .time_limit = admission_.time_limit,
               .kill_grace = admission_.kill_grace,
               .devices = container.devices,
               .cpus = std::max(amount_of(size, kind::cpus), 1.0),
               .memory_limit_mb = static_cast<std::int64_t>(amount_of(size, kind::memory)),
               .user = summary_.user,
               .container = true});
}

void Application::hear(const Revoked& revoked) {
  const auto* container = holder_of(revoked.id);
  if (container == nullptr) return;
  order(*container, wire::Stop{container->attempt.key});
  end(container->attempt.key.task, {.message = "its node was lost"});
}

void Application::hear(const Warned& warned) {
  if (const auto* container = holder_of(warned.id); container && !container->stopping)
    delivery_.warned[container->attempt.key.task] = warned.certain;
}

void Application::hear(const Spared& spared) {
  if (const auto* container = holder_of(spared.id))
    delivery_.warned.erase(container->attempt.key.task);
}

void Application::hear(const Evicted& evicted) {
  const auto* container = holder_of(evicted.id);
  if (container == nullptr) return;
  const auto key = container->attempt.key;
  if (!unstarted_.contains(key.task)) return order(*container, Eviction{key, evicted.reason});
  end(key.task, {State::preempted, exit_code::cancelled, evicted.reason});
}

void Application::hear(const wire::Ended& ended) { end(ended.key.task, ended.outcome); }

void Application::stop(std::uint32_t task, std::string why) {
  const auto found = containers_.find(task);
  if (found == containers_.end() || found->second.stopping) return;
  found->second.stopping = std::move(why);
  if (unstarted_.contains(task)) return end(task, {State::cancelled, exit_code::cancelled});
  order(found->second, wire::Stop{found->second.attempt.key});
}

void Application::stop_all(const std::string& why) {
  const auto tasks = std::views::keys(containers_);
  for (const auto task : std::vector(tasks.begin(), tasks.end())) stop(task, why);
}

void Application::end(std::uint32_t task, Outcome outcome) {
  auto entry = containers_.extract(task);
  if (!entry) return;
  auto& [attempt, terms, grant, devices, stopping] = entry.mapped();
  task_by_grant_.erase(grant.serial);
  unstarted_.erase(task);
  delivery_.warned.erase(task);
  releases_.push_back(grant);

  if (outcome.state == State::cancelled && stopping) outcome.message = *stopping;
  note_outcome(attempt, outcome, stopping.has_value());
  ++(attempt.status.state == State::succeeded ? summary_.counts.succeeded : summary_.counts.failed);
  changed_.push_back({.attempt = attempt, .container = terms});
  if (task == master_task_) {
    on_master_ended(attempt.status);
  } else if (is_present(terms.attempt)) {
    master_.unreported.push_back(task);
  }
  conclude();
}

// The end

void Application::cancel(std::string why) {
  if (is_over() || std::exchange(cancelled_, true)) return;
  wind_up({State::cancelled, exit_code::cancelled, std::move(why)});
}

void Application::wind_up(Ending ending) {
  if (!master_.ending) master_.ending = std::move(ending);
  master_deadline_ = no_deadline;
  withdraw_wishes();
  stop_all("its application has ended");
  conclude();
}

void Application::conclude() {
  if (!master_.ending || !containers_.empty()) return;
  master_deadline_ = no_deadline;
  summary_.state = master_.ending->state;
  summary_.exit_code = master_.ending->exit_code;
  summary_.message = master_.ending->message;
}

JobUpdate Application::take_update() {
  std::int64_t total = next_task_;
  for (const auto& [priority, want] : wants_) total += want.count;
  summary_.counts.total = std::min<std::int64_t>(total, limits::tasks_per_job);
  summary_.counts.running = containers_.size();
  return {{.summary = summary_, .cancelled = cancelled_, .master = master_},
          std::exchange(changed_, {})};
}

}  // namespace heddle
