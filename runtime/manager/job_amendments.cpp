// The part of `JobDesk` that changes jobs after their submission.

#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/application/job.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/manager/context_checks.hpp"
#include "runtime/manager/job_desk.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle {
namespace {

/// For what goes on after the call that began it, and so has no caller to throw to.
void refusing_to(const JobDesk::Answer& answer, const std::function<void()>& deed) try {
  deed();
} catch (const Error& error) {
  answer(wire::Failure{error.what()});
}

TaskSet tasks_to_retry(const JobRecord& record, const Retry& which, bool is_gang) {
  const auto& job = record.summary();
  if (!is_final(job.state) && record.job().standing.cancelled) {
    throw Error{fmt::format("job {} is being cancelled; retry it once it has ended", job.id)};
  }
  if (is_gang && (!which.tasks.empty() || !is_final(job.state))) {
    throw Error{
        fmt::format("job {} is a gang, which is retried whole and once it has ended", job.id)};
  }
  const auto named = validate(which.tasks, job);
  TaskSet tasks;
  for (std::uint32_t index = 0; index < job.counts.total; ++index) {
    const auto state = record.task(index).state;
    const bool chosen = named.contains(index) || (which.failed && is_failure(state)) ||
                        (which.cancelled && state == State::cancelled);
    if (chosen && is_final(state)) tasks.append(index);
  }
  return is_gang && !tasks.empty() ? TaskSet{{{0, job.counts.total - 1}}} : tasks;
}

Error has_ended(const JobSummary& job) {
  return Error{fmt::format("job {} has ended as {}", job.id, to_string(job.state))};
}

/// The same object, unless the text differs.
std::shared_ptr<const JobSpec> with_script(std::shared_ptr<const JobSpec> spec,
                                           const std::optional<std::string>& text) {
  if (!text || !spec->script || spec->script->text == *text) return spec;
  auto changed = *spec;
  changed.script = {spec->script->argument, spec->script->path, *text};
  return std::make_shared<const JobSpec>(std::move(changed));
}

void set_time_limit(JobState& standing, std::chrono::milliseconds limit, const Identity& caller) {
  standing.summary.time_limit = limit;
  standing.retimed = true;
  standing.exempt = caller.role == Role::admin;
}

}  // namespace

const JobRecord& JobDesk::native_record_of(JobId job, std::string_view deed) const {
  const auto& record = record_of(job);
  if (!record.job().standing.master) return record;
  throw Error{fmt::format(
      "job {} is a YARN application, whose master runs its tasks, so it cannot {}", job, deed)};
}

void JobDesk::amend(JobId job, std::function<wire::Body(Job&)> change, const Answer& answer,
                    std::function<void()> otherwise) {
  const auto live = live_.find(job);
  if (live == live_.end()) return refusing_to(answer, otherwise);
  const auto result = std::make_shared<std::optional<wire::Body>>();
  const auto use = [result, change = std::move(change)](Job& policy) {
    if (policy.is_over()) return;
    refusing_to([&](wire::Body refusal) { *result = std::move(refusal); },
                [&] { *result = change(policy); });
  };
  const auto then = [result, answer, otherwise = std::move(otherwise)] {
    if (auto& body = *result) return answer(std::move(*body));
    refusing_to(answer, otherwise);
  };
  caf::anon_send(live->second.native, msg::Amend{use, then});
}

void JobDesk::cancel(JobId job, std::vector<TaskRange> tasks, const Answer& answer) {
  const auto chosen = validate(std::move(tasks), native_record_of(job, "lose one alone").summary());
  if (const auto* order = store_.order(job); order != nullptr && order->spec->gang) {
    throw Error{fmt::format("job {} is a gang, whose tasks stop together; leave out --task", job)};
  }
  const auto change = [chosen](Job& policy) {
    policy.cancel(chosen);
    return wire::Done{};
  };
  amend(job, change, answer, [answer] { answer(wire::Done{}); });
}

void JobDesk::hold(JobId job, const std::string& user, const Answer& answer) {
  native_record_of(job, "be held");
  const auto change = [user](Job& policy) {
    policy.hold(user);
    return wire::Done{};
  };
  amend(job, change, answer, [=, this] {
    auto standing = record_of(job).job().standing;
    if (!user.empty()) throw has_ended(standing.summary);
    standing.summary.held_by.clear();  // Or a retry would bring the hold back.
    store_.record({std::move(standing)});
    answer(wire::Done{});
  });
}

void JobDesk::revise(const Identity& caller, JobId job, const Revision& revision,
                     const Answer& answer) {
  const auto& queue = native_record_of(job, "be updated").summary().queue;
  if (revision.time_limit) check_time_limit(*revision.time_limit);
  const bool privileged = caller.role == Role::admin;
  const auto change = [revision, privileged](Job& policy) {
    policy.revise(revision, privileged);
    return wire::Done{};
  };
  const auto judged = [=, this](const std::string& refusal) {
    if (!refusal.empty()) return answer(wire::Failure{refusal});
    amend(job, change, answer,
          std::bind_front(&JobDesk::revise_finished, this, caller, job, revision, answer));
  };
  caf::anon_send(root_, msg::Revise{job, queue, revision, privileged, judged});
}

// For a retry to come.
void JobDesk::revise_finished(const Identity& caller, JobId job, const Revision& revision,
                              const Answer& answer) {
  auto standing = record_of(job).job().standing;
  if (store_.order(job) == nullptr || !is_final(standing.summary.state))
    throw has_ended(standing.summary);
  standing.summary.priority = revision.priority.value_or(standing.summary.priority);
  if (revision.time_limit) set_time_limit(standing, *revision.time_limit, caller);
  store_.record({std::move(standing)});
  answer(wire::Done{});
}

TaskSet JobDesk::retriable_tasks(const wire::RetryTasks& call) const {
  const auto& record = native_record_of(call.job, "be retried");
  const auto* order = store_.order(call.job);
  if (order != nullptr && order->spec->input == Input::nothing)
    return tasks_to_retry(record, call.which, order->spec->gang);
  if (tasks_to_retry(record, call.which, false).empty()) return {};
  throw Error{
      fmt::format("job {} cannot be retried, since it has succeeded, it read from a heddle run, "
                  "or it is too old; submit it again",
                  call.job)};
}

// The root acts on the new limit of a job that runs, so all else that could refuse comes first.
void JobDesk::retry(const Identity& caller, wire::RetryTasks call, const Answer& answer) {
  const auto limit = call.which.time_limit;
  if (limit) check_time_limit(*limit);
  if (retriable_tasks(call).empty()) return answer(wire::Retried{});
  const auto& job = record_of(call.job).summary();
  const auto& script = store_.order(job.id)->spec->script;
  // The owner chose the path, and must not get a file that only the caller can read.
  if (!script || caller.user != job.user) call.script.reset();
  if (script && call.script) {
    check_script_size(*call.script);
    if (call.script->size() > script->text.size())
      quotas_.check_growth(job.user, call.script->size() - script->text.size());
  }
  if (!limit) return run_again(caller, call, answer);

  const auto judged = [=, this](const std::string& refusal) {
    if (!refusal.empty()) return answer(wire::Failure{refusal});
    refusing_to(answer, [&] { run_again(caller, call, answer); });
  };
  caf::anon_send(root_, msg::Revise{job.id, job.queue, Revision{.time_limit = limit},
                                    caller.role == Role::admin, judged});
}

void JobDesk::run_again(const Identity& caller, const wire::RetryTasks& call,
                        const Answer& answer) {
  const auto job = call.job;
  if (is_final(record_of(job).summary().state)) return reopen(caller, call, answer);

  const auto change = [=, this](Job& policy) {
    const auto tasks = retriable_tasks(call);
    if (const auto limit = call.which.time_limit)
      policy.revise({.time_limit = limit}, caller.role == Role::admin);
    if (tasks.empty()) return wire::Retried{};
    const auto before = store_.order(job)->spec;
    if (const auto spec = with_script(before, call.script); spec != before) {
      store_.replace_order(job, spec);
      live_.at(job).ticket = quotas_.charge(caller.user, *spec);
      policy.replace_spec(spec);
    }
    policy.retry(tasks, record_of(job).history());
    return wire::Retried{tasks.size(), call.script.has_value()};
  };
  amend(job, change, answer, std::bind_front(&JobDesk::run_again, this, caller, call, answer));
}

void JobDesk::reopen(const Identity& caller, const wire::RetryTasks& call, const Answer& answer) {
  const auto job = call.job;
  const auto limit = call.which.time_limit;
  const auto tasks = retriable_tasks(call);
  if (tasks.empty()) return answer(wire::Retried{});
  if (closed_) throw Error{*closed_};
  auto submission = resubmission_of(job);
  submission.job = with_script(submission.job, call.script);
  if (limit) {
    submission.time_limit = limit;
    submission.exempt = caller.role == Role::admin;
  }
  quotas_.check(submission.user, *submission.job);
  for (const auto predecessor : submission.job->after) {
    const auto found = store_.jobs().find(predecessor);
    const auto state =
        found == store_.jobs().end() ? State::succeeded : found->second.summary().state;
    if (!is_final(state) || state == State::succeeded) continue;
    throw Error{fmt::format("job {}, which it comes after, ended as {}; retry that first",
                            predecessor, to_string(state))};
  }
  // The groups of anyone but the caller are not known, and the others who may ask run the queue.
  submission.restored.value().is_retry = caller.user == submission.user;
  submission.groups = caller.groups;
  if (!store_.pin(job)) throw Error{fmt::format("job {} is being retried already", job)};

  const wire::Retried retried{tasks.size(), call.script.has_value()};
  const auto admitted = [=, this](Admission admission) {
    store_.unpin(job);
    if (submission.job != store_.order(job)->spec) store_.replace_order(job, submission.job);
    if (limit) {
      auto standing = record_of(job).job().standing;
      set_time_limit(standing, *limit, caller);
      store_.record({std::move(standing)});
    }
    log_.info(fmt::format("{} has had {} task(s) of job {} run again", printable(caller.user),
                          tasks.size(), job));
    auto actor = readmit(submission, tasks, std::move(admission));
    if (closed_) cancel(job, *closed_);
    answer(retried);
    return actor;
  };
  const auto refused = [this, job, answer](const std::string& why) {
    store_.unpin(job);
    answer(wire::Failure{why});
  };
  caf::anon_send(root_, msg::Submit{submission, admitted, refused});
}

}  // namespace heddle
