#include "runtime/manager/job_desk.hpp"

#include <ranges>

#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/application/application_actor.hpp"
#include "actors/application/job_actor.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle {
namespace {

std::string not_accepted(const std::string& fault) {
  return fmt::format("the job is not accepted, since {}; submit it again once that is mended",
                     fault);
}

std::chrono::milliseconds since_1970(const Loop& loop) {
  return std::chrono::floor<std::chrono::milliseconds>(loop.calendar().time_since_epoch());
}

Submission with_master(Submission submission, const std::optional<MasterState>& master) {
  submission.has_containers = master.has_value();
  if (master && !master->unmanaged)
    submission.master = {amounts_of(*submission.job), submission.job->label};
  return submission;
}

}  // namespace

void JobDesk::spawn(const Submission& submission, const std::optional<MasterState>& master,
                    std::chrono::milliseconds lease, Admission admission, auto use) {
  auto& live = live_.at(admission.app);
  live.size = admission.size;
  const auto start = [&](auto job) {
    auto running = use(*job);
    return spawn_job(loop_.actors(), root_, std::move(job), std::bind_front(&JobDesk::record, this),
                     std::move(running));
  };
  const auto& spec = submission.job;
  if (master) {
    live.actor = live.application = start(std::make_unique<Application>(
        spec, submission.user, std::move(admission), store_.epoch(), *master));
  } else {
    live.actor = live.native = start(
        std::make_unique<Job>(spec, submission.user, std::move(admission), store_.epoch(), lease));
  }
}

void JobDesk::submit(const Identity& submitter, JobSpec spec, const Answer& reply,
                     const std::optional<MasterState>& master) {
  if (spec.key.empty()) spec.key = random_token();
  const Key key{submitter.user, spec.key};
  if (const auto earlier = undecided_.find(key); earlier != undecided_.end()) {
    return earlier->second.push_back(reply);
  }
  if (const auto id = store_.job_with_key(key.first, key.second))
    return reply(wire::Submitted{*id});

  if (closed_) throw Error{*closed_};
  if (const auto fault = store_.fault()) throw Error{not_accepted(*fault)};
  const auto job = std::make_shared<const JobSpec>(validate(std::move(spec)));
  for (const auto predecessor : job->after) record_of(predecessor);
  quotas_.check(submitter.user, *job);

  undecided_[key] = {reply};
  const auto submission = with_master({.queue = job->queue,
                                       .user = submitter.user,
                                       .groups = submitter.groups,
                                       .priority = job->priority,
                                       .job = job,
                                       .privileged = submitter.role == Role::admin},
                                      master);
  const auto admitted = std::bind_front(&JobDesk::admit, this, submission, master,
                                        quotas_.charge(submitter.user, *job));
  const auto refused = [this, key](const std::string& why) { decide(key, wire::Failure{why}); };
  caf::anon_send(root_, msg::Submit{submission, admitted, refused});
}

ApplicationHandle JobDesk::admit(const Submission& submission,
                                 const std::optional<MasterState>& master, Quotas::Ticket ticket,
                                 Admission admission) {
  const auto id = admission.app;
  const auto& spec = *submission.job;
  const auto lease = spec.fence ? nodes_.lease() : std::chrono::milliseconds{0};
  auto& live = live_[id] = {.ticket = std::move(ticket), .most_running = admission.most_running};
  spawn(submission, master, lease, std::move(admission), [&](auto& job) {
    auto first = job.take_update();
    date(first, {.submitted_at = since_1970(loop_)});
    store_.add_job({submission.job, lease}, std::move(first.standing));
    return std::map<AttemptKey, NodeHandle>{};
  });

  const auto& summary = record_of(id).summary();
  log_.info(fmt::format("job {} {} of {} has {} task(s) in {}", id, quote(summary.name),
                        printable(summary.user), summary.counts.total, summary.queue));
  if (closed_) cancel(id, *closed_);
  for (const auto predecessor : spec.after) {
    if (store_.jobs().contains(predecessor)) continue;
    cancel(id, fmt::format("job {}, which it comes after, has been forgotten", predecessor));
  }
  line_up(id, spec.after);

  const Key key{submission.user, spec.key};
  store_.when_committed([this, id, key] { on_stored(id, key); },
                        std::bind_front(&JobDesk::on_not_stored, this, id, key));
  return live.actor;
}

void JobDesk::on_stored(JobId job, const Key& key) {
  if (const auto live = live_.find(job); live != live_.end()) {
    live->second.stored = true;
    begin_if_ready(job, live->second);
  }
  decide(key, wire::Submitted{job});
}

// It has asked for nothing yet, so it ends at once and leaves no trace.
void JobDesk::on_not_stored(JobId job, const Key& key, const std::string& fault) {
  const auto disown = [this, job, key, fault] {
    if (store_.jobs().contains(job)) store_.erase_job(job);
    decide(key, wire::Failure{not_accepted(fault)});
  };
  const auto live = live_.find(job);
  if (live == live_.end()) return disown();
  live->second.disown = disown;
  cancel(job, fault);
}

void JobDesk::decide(const Key& key, const wire::Body& answer) {
  const auto callers = undecided_.extract(key);
  for (const auto& reply : callers.mapped()) reply(answer);
}

void JobDesk::restore() {
  std::string refusal;
  for (const auto& [id, record] : store_.jobs()) {
    if (is_final(record.summary().state)) continue;
    const auto submission = resubmission_of(id);
    const auto refused = [&refusal, id = id](const std::string& why) {
      if (refusal.empty()) refusal = fmt::format("job {} cannot go on, since {}", id, why);
    };
    caf::anon_send(
        root_,
        msg::Submit{submission, std::bind_front(&JobDesk::readmit, this, submission, TaskSet{}),
                    refused});
  }
  loop_.run_actors();
  if (!refusal.empty()) throw Error{refusal};
  if (!live_.empty()) log_.info(fmt::format("{} unfinished job(s) go on", live_.size()));
}

Submission JobDesk::resubmission_of(JobId job) const {
  const auto& record = record_of(job);
  const auto& standing = record.job().standing;
  const auto& summary = standing.summary;
  const auto& spec = store_.order(job)->spec;
  Restored restored{job};
  for (const auto& each : record.history().attempts) {
    const auto& [key, status, output] = each.attempt;
    const auto node = status.state == State::running ? nodes_.find(status.node) : std::nullopt;
    const auto terms = each.container.value_or(ContainerTerms{});
    if (!node) continue;
    // An attempt with no date of its own is no older than its job.
    const auto age = since_1970(loop_) - std::max(each.started_at, summary.started_at);
    restored.holdings.push_back({key.task, node->id, each.shares, terms.size, terms.priority, age});
  }
  const bool has_own_limit = spec->time_limit.count() > 0 && !standing.retimed;
  return with_master({.queue = summary.queue,
                      .user = summary.user,
                      .priority = summary.priority,
                      .job = spec,
                      .restored = std::move(restored),
                      .time_limit = has_own_limit ? spec->time_limit : summary.time_limit,
                      .exempt = standing.exempt},
                     standing.master);
}

ApplicationHandle JobDesk::readmit(const Submission& submission, const TaskSet& retried,
                                   Admission admission) {
  const auto id = admission.app;
  auto& live = live_[id] = {.ticket = quotas_.charge(submission.user, *submission.job),
                            .most_running = admission.most_running,
                            .stored = true};
  const auto history = record_of(id).history();
  spawn(submission, history.standing.master, store_.order(id)->lease, std::move(admission),
        [&](auto& job) {
          job.restore(history);
          if constexpr (requires { job.retry(retried, history); }) {
            if (!retried.empty()) {
              job.retry(retried, history);
              auto reopened = job.take_update();
              date(reopened, history.standing.summary);
              store_.record(std::move(reopened));
            }
          }
          std::map<AttemptKey, NodeHandle> running;
          for (const auto& each : history.attempts) {
            const auto& [key, status, output] = each.attempt;
            if (status.state != State::running) continue;
            meter(history.standing.summary, {&each, 1});
            if (const auto node = nodes_.find(status.node)) {
              running[key] = node->actor;
            } else {
              job.hear(wire::Ended{key, {.message = "its node was forgotten"}});
            }
          }
          return running;
        });
  line_up(id, submission.job->after);
  return live.actor;
}

// One that has been forgotten since must have succeeded, or this job would have been cancelled.
void JobDesk::line_up(JobId job, const std::vector<JobId>& after) {
  auto& live = live_.at(job);
  for (const auto predecessor : after) {
    if (store_.jobs().contains(predecessor)) live.predecessors.insert(predecessor);
  }
  begin_if_ready(job, live);
  for (const auto predecessor : std::set{live.predecessors}) {
    if (const auto running = live_.find(predecessor); running != live_.end()) {
      running->second.successors.push_back(job);
    } else {
      follow(job, record_of(predecessor).summary());
    }
  }
  keep_logging_reasons();
}

void JobDesk::follow(JobId job, const JobSummary& predecessor) {
  const auto found = live_.find(job);
  if (found == live_.end()) return;
  if (predecessor.state != State::succeeded) {
    return cancel(job, fmt::format("job {}, which it comes after, ended as {}", predecessor.id,
                                   to_string(predecessor.state)));
  }
  found->second.predecessors.erase(predecessor.id);
  begin_if_ready(job, found->second);
}

void JobDesk::begin_if_ready(JobId id, const Live& job) const {
  if (!job.stored || !job.predecessors.empty()) return;
  caf::anon_send(job.actor, msg::Begin{});
  if (observer_ != nullptr) observer_->on_ready(id);
}

void JobDesk::cancel(JobId job, const std::string& why, Loop::Task noted) {
  const auto& standing = record_of(job).job().standing;
  if (is_final(standing.summary.state) || standing.cancelled) {
    if (noted) noted();
    return;
  }
  auto& live = live_.at(job);
  if (noted) live.cancellers.push_back(std::move(noted));
  caf::anon_send(live.actor, msg::Cancel{why});
}

void JobDesk::call(JobId job, msg::Call call) {
  caf::anon_send(live_.at(job).application, std::move(call));
}

void JobDesk::close(const std::string& why) {
  closed_ = why;
  for (const auto job : live_ids()) cancel(job, why);
}

void JobDesk::record(JobUpdate update) {
  const auto id = update.standing.summary.id;
  std::vector<std::pair<std::string, AttemptKey>> ended;
  for (const auto& each : update.attempts) {
    const auto& attempt = each.attempt;
    if (is_final(attempt.status.state)) ended.emplace_back(attempt.status.node, attempt.key);
    auto finding = series_.note(update.standing.summary, attempt, loop_.now());
    if (const auto node = finding ? nodes_.find(finding->node) : std::nullopt)
      caf::anon_send(node->actor, std::move(finding.value().report));
  }
  const auto& before = record_of(id).summary();
  date(update, before);
  if (observer_ != nullptr) observer_->on_change(before, update);
  meter(update.standing.summary, update.attempts);
  auto& live = live_.at(id);
  live.exclusions = std::move(update.exclusions);
  live.backing_off = update.backing_off;
  store_.record(std::move(update));
  if (!ended.empty()) {
    store_.when_committed([this, ended = std::move(ended)] {
      for (const auto& [node, key] : ended) nodes_.acknowledge(node, key);
    });
  }

  const auto& job = record_of(id);
  watchers_.on_change(job);
  const bool is_over = is_final(job.summary().state);
  if (is_over || job.job().standing.cancelled) {
    for (const auto& noted : std::exchange(live.cancellers, {})) noted();
  }
  if (is_over) on_finished(job.summary());
}

// A job's actor has no calendar.
void JobDesk::date(JobUpdate& update, const JobSummary& before) const {
  auto& job = update.standing.summary;
  const bool starts = before.started_at.count() == 0 && !update.attempts.empty();
  job.submitted_at = before.submitted_at;
  job.started_at = starts ? since_1970(loop_) : before.started_at;
  job.ended_at = is_final(job.state) ? since_1970(loop_) : std::chrono::milliseconds{0};
  for (auto& each : update.attempts) {
    const auto& key = each.attempt.key;
    if (each.attempt.status.state != State::running) continue;
    const auto* latest = record_of(key.job).latest_attempt(key.task);
    const bool goes_on = latest != nullptr && latest->attempt.key == key;
    each.started_at = goes_on ? latest->started_at : since_1970(loop_);
  }
}

void JobDesk::meter(const JobSummary& job, std::span<const AttemptRecord> attempts) {
  const auto& usual = live_.at(job.id).size;
  for (const auto& each : attempts) {
    usage_.count(job, each.container ? each.container->size : usual,
                 is_final(each.attempt.status.state) ? -1 : +1);
  }
}

void JobDesk::on_finished(const JobSummary& job) {
  log_.info(fmt::format("job {} has ended as {}{}{}", job.id, to_string(job.state),
                        job.message.empty() ? "" : ": ", printable(job.message)));
  usage_.save(job);
  const auto live = live_.extract(job.id);
  for (const auto successor : live.mapped().successors) follow(successor, job);
  if (const auto& disown = live.mapped().disown) disown();
}

const JobRecord& JobDesk::record_of(JobId job) const {
  const auto& jobs = store_.jobs();
  if (const auto found = jobs.find(job); found != jobs.end()) return found->second;
  if (job != 0 && job <= store_.last_job()) {
    throw Error{
        fmt::format("there is no record of job {}; only the last {} to finish are kept, with at "
                    "most {} attempts",
                    job, limits::finished_jobs, limits::finished_attempts)};
  }
  throw Error{fmt::format("there is no job {}; `heddle jobs --all` lists them", job)};
}

std::vector<JobId> JobDesk::live_ids() const {
  const auto ids = std::views::keys(live_);
  return {ids.begin(), ids.end()};
}

}  // namespace heddle
