#include "actors/application/job.hpp"

#include <utility>

#include <fmt/format.h>

#include "actors/application/output_files.hpp"

namespace heddle {

Job::Job(std::shared_ptr<const JobSpec> spec, const std::string& user, Admission admission,
         std::uint64_t epoch, std::chrono::milliseconds lease)
    : spec_{std::move(spec)},
      admission_{std::move(admission)},
      epoch_{epoch},
      lease_{lease},
      summary_{.id = admission_.app,
               .name = spec_->name,
               .user = user,
               .queue = admission_.queue,
               .priority = admission_.priority,
               .time_limit = admission_.time_limit,
               .held_by = spec_->hold ? user : ""},
      backlog_{*spec_, std::exchange(admission_.sites, {})} {
  summary_.counts.total = backlog_.size();
  if (spec_->script) summary_.script = spec_->script->path;
  if (spec_->gang) gang_.emplace();
}

void Job::restore(JobUpdate history) {
  summary_ = std::move(history.standing.summary);
  cancelled_ = history.standing.cancelled;
  withdrawn_ = std::move(history.standing.withdrawn);
  retimed_ = history.standing.retimed;
  exempt_ = history.standing.exempt;
  summary_.time_limit = admission_.time_limit;
  round_limit_ = admission_.time_limit;
  first_failure_ = std::move(history.standing.first_failure);
  const auto repeated = history.standing.gang.repeated;
  if (gang_) gang_.emplace(std::move(history.standing.gang));
  TaskSet tried;
  for (const auto& record : history.attempts) tried.append(record.attempt.key.task);
  backlog_.remove(tried + withdrawn_);
  if (cancelled_) backlog_.clear();

  auto grants = std::exchange(admission_.grants, {});
  for (auto& record : history.attempts) {
    const auto key = record.attempt.key;
    if (record.attempt.status.state == State::running) {
      running_[key.task] = {std::move(record.attempt), grants[key.task], record.failures};
      running_[key.task].losses = gang_ ? gang_->standing().losses : record.losses;
      exclusions_.note_start(running_[key.task].attempt.status.node, grants[key.task].node);
      task_by_grant_[grants[key.task].serial] = key.task;
    } else if ((record.again || gang_) && !is_withdrawn(key.task)) {
      to_retry_[key.task] = history_of(record.attempt.status, record.failures, record.losses);
      if (record.again || key.number <= repeated) backlog_.put_back(key.task);
    }
  }
  if (cancelled_ || (gang_ && gang_->is_broken())) stop_the_rest();
  // The earlier manager may have died before its orders arrived.
  if (!withdrawn_.empty() && !is_over()) cancel(TaskSet{withdrawn_});
  if (retimed_) retime_running();
}

Job::History Job::history_of(const TaskStatus& task, std::uint32_t failures, std::uint32_t losses) {
  return {task.attempts, failures, task.preemptions, task.preempted_by, losses};
}

Job::Running* Job::holder_of(GrantId grant) {
  const auto found = task_by_grant_.find(grant.serial);
  return found == task_by_grant_.end() ? nullptr : &running_.at(found->second);
}

// Starting

void Job::hear(const Grant& grant) {
  --asked_;
  // A gang starts whole or not at all, and all its grants come in one message.
  if (backlog_.size() == 0 || running_.size() >= admission_.most_running ||
      !summary_.held_by.empty() || turns_down(grant)) {
    return releases_.push_back(grant.id);
  }

  const auto& host = grant.site->host.name;
  Backlog::Filter unfit;
  last_resort_ = grant.last_resort ? host : "";
  if (!to_retry_.empty() && !gang_ && !grant.last_resort)
    unfit = [&](std::uint32_t task) { return exclusions_.keeps_off(task, host, now_); };
  auto [task, locality] = backlog_.take(*grant.site, unfit);
  const bool names_hosts =
      !spec_->prefer.empty() || (!spec_->each.empty() && !spec_->each[task].hosts.empty());
  if (!names_hosts && !spec_->require.empty()) locality = Locality::node;
  const auto before = to_retry_.extract(task);
  const auto history = before ? before.mapped() : History{};

  auto& running = running_[task] = {.attempt = {.key = {epoch_, id(), task, history.attempts + 1},
                                                .status = {.index = task,
                                                           .state = State::running,
                                                           .node = host,
                                                           .locality = locality,
                                                           .attempts = history.attempts + 1,
                                                           .preemptions = history.preemptions,
                                                           .preempted_by = history.preempted_by}},
                                    .grant = grant.id,
                                    .failures = history.failures,
                                    .losses = gang_ ? gang_->standing().losses : history.losses,
                                    .failed_on = exclusions_.remove_retry(task),
                                    .since = now_,
                                    .last_resort = grant.last_resort};
  exclusions_.note_start(host, grant.id.node);
  for (const auto& share : grant.devices) running.attempt.status.devices.push_back(share.id);
  running.attempt.status.output_files = output_files_of(*spec_, summary_, running.attempt.status);
  task_by_grant_[grant.id.serial] = task;
  changed_.push_back({running.attempt, false, history.failures, grant.devices, {}, history.losses});
  summary_.state = State::running;
  start(running, grant);
}

void Job::start(const Running& running, const Grant& grant) {
  auto launch = launch_of(*spec_, admission_, summary_.user, running.attempt, grant);
  launch.lease = lease_;
  if (!gang_) return order(running, std::move(launch));
  if (gang_->muster(std::move(launch), grant.site->address) < summary_.counts.total) return;
  const auto& first = running_.begin()->second;
  order(first, wire::FindPort{first.attempt.key});
}

void Job::hear(const wire::FreePort& port) {
  if (!gang_ || !gang_->is_mustering() || running_.empty() ||
      running_.begin()->second.attempt.key != port.key) {
    return;
  }
  if (port.port == 0) {
    return end(
        port.key,
        {.state = State::failed, .message = "its node has no free port", .cause = EndCause::node});
  }
  for (auto& launch : gang_->release(port.port, spec_->gpus)) {
    const auto& member = running_.at(launch.key.task);
    if (retimed_) times_of(*spec_, admission_, launch.key).apply_to(launch);
    order(member, std::move(launch));
  }
}

// Stopping

void Job::hear(const Revoked& revoked) {
  const auto* running = holder_of(revoked.id);
  if (running == nullptr) return;
  const auto key = running->attempt.key;
  // The node may have come back between losing the grant and getting the launch.
  order(*running, wire::Stop{key});
  end(key, {.state = State::lost, .message = "its node was lost"});
}

void Job::hear(const Warned& warned) {
  auto* running = holder_of(warned.id);
  if (running == nullptr || running->stopping) return;
  if (!warned.certain && !expects_warnings(*spec_)) return;
  if (is_mustering()) return hear(Evicted{warned.id, warned.reason});
  running->noticed = warned.reason;
  order(*running,
        Notice{running->attempt.key, warning_signal(*spec_), warned.grace, warned.reason});
}

void Job::hear(const Spared& spared) {
  auto* running = holder_of(spared.id);
  if (running == nullptr) return;
  running->noticed.reset();
  if (gang_ && gang_->is_broken()) stop_the_rest();
}

void Job::hear(const Evicted& evicted) {
  const auto* running = holder_of(evicted.id);
  if (running == nullptr) return;
  const auto key = running->attempt.key;
  if (is_mustering()) return end(key, {State::preempted, exit_code::cancelled, evicted.reason});
  order(*running, Eviction{key, evicted.reason});
}

void Job::cancel(std::string why) {
  if (is_over() || std::exchange(cancelled_, true)) return;
  summary_.message = std::move(why);
  forget_failures(TaskSet{{{0, summary_.counts.total - 1}}});
  summary_.counts.failed += backlog_.size();
  backlog_.clear();
  to_retry_.clear();
  stop_the_rest();
  conclude();
}

// Members that have had notice keep their grace period, to save their work in. So do all, once one
// has left on the warning of the time limit that they share.
void Job::stop_the_rest() {
  if (!cancelled_ && gang_.value().has_timed_out() && expects_warnings(*spec_) &&
      admission_.time_limit == round_limit_)
    return;
  std::vector<AttemptKey> never_launched;
  for (auto& [task, running] : running_) {
    if ((running.noticed && !cancelled_) || std::exchange(running.stopping, true)) continue;
    if (is_mustering()) {
      never_launched.push_back(running.attempt.key);
    } else {
      order(running, wire::Stop{running.attempt.key});
    }
  }
  for (const auto& key : never_launched) end(key, {State::cancelled, exit_code::cancelled});
}

// Ending

void Job::end(const AttemptKey& key, const Outcome& outcome) {
  const auto found = running_.find(key.task);
  if (found == running_.end() || found->second.attempt.key != key) return;
  auto ended = std::move(running_.extract(found).mapped());
  task_by_grant_.erase(ended.grant.serial);
  releases_.push_back(ended.grant);

  judge(ended, outcome);
  const auto sequel = weigh(ended, outcome);
  if (gang_) {
    end_member(std::move(ended), sequel);
  } else {
    end_task(std::move(ended), sequel);
  }
  conclude();
}

void Job::judge(Running& ended, Outcome outcome) const {
  if (gang_ && outcome.state == State::failed && ended.noticed) {
    // Another member had its notice first, and left.
    outcome.state = State::preempted;
    outcome.message = *ended.noticed;
  } else if (gang_ && outcome.state == State::cancelled && ended.stopping && !cancelled_) {
    outcome.message = gang_->why_broken();
  } else if (outcome.state == State::timed_out && spec_->time_limit.count() == 0 && !retimed_) {
    outcome.message += fmt::format(", which queue {} gives to jobs with no --time", summary_.queue);
  }
  note_outcome(ended.attempt, outcome, ended.stopping);
  auto& state = ended.attempt.status.state;
  if (is_withdrawn(ended.attempt.key.task) && is_blameless(state)) state = State::cancelled;
}

void Job::end_task(Running ended, Sequel sequel) {
  const auto& task = ended.attempt.status;
  const bool succeeded = task.state == State::succeeded;
  const bool withdrawn = is_withdrawn(task.index);
  if (withdrawn_.contains(task.index))
    withdrawn_ = withdrawn_ - TaskSet{{{task.index, task.index}}};
  const bool again = !succeeded && !withdrawn && !sequel.is_final &&
                     (is_blameless(task.state) || ++ended.failures <= spec_->retries);
  if (again) {
    to_retry_[task.index] = history_of(task, ended.failures, ended.losses);
    queue_again(task.index, std::move(ended.failed_on), sequel.backoff);
  } else if (succeeded) {
    ++summary_.counts.succeeded;
  } else {
    ++summary_.counts.failed;
    if (!first_failure_ && !cancelled_ && task.state != State::cancelled) first_failure_ = task;
  }
  changed_.push_back({std::move(ended.attempt), again, ended.failures, {}, {}, ended.losses});
}

void Job::end_member(Running ended, Sequel sequel) {
  const auto& task = ended.attempt.status;
  to_retry_[task.index] = history_of(task, 0);
  if (task.state == State::succeeded) ++summary_.counts.succeeded;
  const bool breaks = gang_.value().note_end(task, ended.losses, sequel.is_final);
  round_backoff_ = std::max(round_backoff_, sequel.backoff);
  if (breaks) {
    round_failed_on_ = std::move(ended.failed_on);
    round_limit_ = admission_.time_limit;
  }
  changed_.push_back({std::move(ended.attempt)});
  if (running_.empty()) return close_round();
  if (breaks) stop_the_rest();
}

void Job::close_round() {
  auto& gang = gang_.value();
  if (!gang.is_broken()) return;
  auto& counts = summary_.counts;
  if (!cancelled_ && gang.try_again(spec_->retries)) {
    counts.succeeded = 0;
    const auto backoff = std::exchange(round_backoff_, {});
    for (auto task = counts.total; task-- > 0;) queue_again(task, round_failed_on_, backoff);
  } else {
    counts.failed = counts.total - counts.succeeded;
    if (!cancelled_) first_failure_ = gang.standing().stopped_by;
  }
}

void Job::conclude() {
  if (!running_.empty() || backlog_.size() > 0 || !backing_off_.empty()) return;
  if (cancelled_ && summary_.counts.failed > 0) {
    summary_.state = State::cancelled;
    summary_.exit_code = first_failure_ ? first_failure_->exit_code : exit_code::cancelled;
  } else if (first_failure_) {
    const auto& task = *first_failure_;
    summary_.state = task.state;
    summary_.exit_code = task.exit_code;
    summary_.message = task.message.empty()
                           ? fmt::format("task {} exited with {}", task.index, *task.exit_code)
                           : fmt::format("task {}: {}", task.index, task.message);
  } else if (summary_.counts.failed > 0) {
    summary_.state = State::cancelled;
    summary_.exit_code = exit_code::cancelled;
    summary_.message = fmt::format("{} of its tasks {} cancelled", summary_.counts.failed,
                                   summary_.counts.failed == 1 ? "was" : "were");
  } else {
    summary_.state = State::succeeded;
    summary_.exit_code = 0;
    summary_.message.clear();
  }
}

Adjustment Job::take_adjustment() {
  if (!begun_) return {};
  const auto room = std::int64_t{admission_.most_running} - std::ssize(running_);
  const auto wanted = summary_.held_by.empty() ? std::min<std::int64_t>(backlog_.size(), room) : 0;
  Adjustment adjustment{wanted - std::exchange(asked_, wanted), backlog_.take_changes()};
  auto excluded = exclusions_.list(backlog_.size(), now_);
  if (!std::ranges::equal(excluded, excluded_, {}, &Exclusion::node, &Exclusion::node)) {
    auto& hosts = adjustment.avoided.emplace();
    for (const auto& exclusion : excluded) hosts.push_back(exclusion.node);
  }
  excluded_ = std::move(excluded);
  return adjustment;
}

JobUpdate Job::take_update() {
  summary_.counts.running = running_.size();
  const bool has_nowhere_else = std::ranges::count(excluded_, last_resort_, &Exclusion::node) > 0;
  return {{summary_, cancelled_, first_failure_, gang_ ? gang_->standing() : GangState{},
           std::nullopt, withdrawn_, retimed_, exempt_},
          std::exchange(changed_, {}),
          std::exchange(requeued_, {}),
          has_nowhere_else ? std::vector<Exclusion>{} : excluded_,
          static_cast<std::uint32_t>(backing_off_.size())};
}

}  // namespace heddle
