#include "runtime/gateways/http/job_meters.hpp"

namespace heddle::http {
namespace {

using Seconds = std::chrono::duration<double>;

prometheus::Histogram::BucketBoundaries from_a_millisecond_to_a_day() {
  return {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1800, 7200, 86400};
}

}  // namespace

void JobMeters::on_ready(JobId job) { asking_[job].all = loop_.now(); }

void JobMeters::on_change(const JobSummary& before, const JobUpdate& update) {
  const auto& job = update.standing.summary;
  auto& meters = meters_of(job.queue);
  auto& asking = asking_.try_emplace(job.id, Asking{loop_.now()}).first->second;

  if (!before.held_by.empty() && job.held_by.empty()) asking = {loop_.now()};
  for (const auto task : update.requeued) asking.again[task] = loop_.now();
  for (const auto& record : update.attempts) count(record, meters, asking);

  if (before.started_at.count() == 0 && job.started_at.count() > 0 && job.submitted_at.count() > 0)
    meters.job_wait.Observe(std::max(Seconds{job.started_at - job.submitted_at}.count(), 0.0));
  if (!is_final(job.state)) return;
  meters.jobs_ended.at(job.state)->Increment();
  asking_.erase(job.id);
}

void JobMeters::count(const AttemptRecord& record, Meters& meters, Asking& asking) const {
  const auto& attempt = record.attempt.status;
  if (is_final(attempt.state)) {
    meters.attempts_ended.at(attempt.state)->Increment();
    if (attempt.state == State::preempted) meters.preemptions.Increment();
    if (record.again) asking.again[attempt.index] = loop_.now();
    return;
  }
  meters.started.at(attempt.locality)->Increment();
  // Only its master knows when it asked for a container.
  if (record.container) return;
  const auto again = asking.again.extract(attempt.index);
  meters.allocation_latency.Observe(
      Seconds{loop_.now() - (again ? again.mapped() : asking.all)}.count());
}

JobMeters::Meters& JobMeters::meters_of(const std::string& queue) {
  if (const auto found = by_queue_.find(queue); found != by_queue_.end()) return found->second;

  const auto histogram = [&](const char* name, const char* help) -> auto& {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_).Add(
        {{"queue", queue}}, from_a_millisecond_to_a_day());
  };
  const auto counter = [&](const char* name, const char* help, prometheus::Labels labels) -> auto& {
    labels["queue"] = queue;
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_).Add(labels);
  };

  Meters meters{
      histogram("heddle_job_wait_seconds",
                "From a job's submission to the start of its first task."),
      histogram("heddle_allocation_latency_seconds",
                "From when a task could ask for a place to when it got one."),
      counter("heddle_preemptions_total", "Attempts that were ended to make room for others.", {})};
  for (const auto locality : {Locality::node, Locality::rack, Locality::any}) {
    meters.started[locality] = &counter(
        "heddle_allocations_total", "Attempts that got a place, by how near it is to their data.",
        {{"locality", std::string{to_string(locality)}}});
  }
  for (const auto state : {State::succeeded, State::failed, State::cancelled, State::timed_out,
                           State::out_of_memory, State::preempted, State::lost}) {
    const prometheus::Labels labels{{"state", std::string{to_string(state)}}};
    meters.attempts_ended[state] =
        &counter("heddle_attempts_ended_total", "Attempts that have ended.", labels);
    meters.jobs_ended[state] = &counter("heddle_jobs_ended_total", "Jobs that have ended.", labels);
  }
  return by_queue_.emplace(queue, std::move(meters)).first->second;
}

}  // namespace heddle::http
