#include "runtime/gateways/yarn/manager/job_reports.hpp"

#include <algorithm>

#include "protocol/model/allocation.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"

namespace heddle::yarn {
namespace {

using Report = pb::ApplicationReport;

constexpr std::int32_t aborted = -100;
constexpr std::int32_t preempted = -102;
constexpr std::int32_t over_memory = -104;
constexpr std::int32_t never_started = -1000;

const MasterState& master_of(const JobRecord& job) { return *job.job().standing.master; }

// Clients take an end to mean that everything is free, so it is told only once that is so.
Report::State state_of(const JobRecord& job) {
  const auto& master = master_of(job);
  if (!is_final(job.summary().state)) return master.address ? Report::RUNNING : Report::ACCEPTED;
  if (master.ending && master.ending->by_master) return Report::FINISHED;
  return job.summary().state == State::cancelled ? Report::KILLED : Report::FAILED;
}

pb::FinalStatus final_status(State state) {
  if (!is_final(state)) return pb::UNDEFINED;
  if (state == State::succeeded) return pb::SUCCEEDED;
  return state == State::cancelled ? pb::KILLED : pb::FAILED;
}

pb::AttemptReport::State state_of_attempt(const JobRecord& job, bool has_container) {
  using Attempt = pb::AttemptReport;
  switch (state_of(job)) {
    case Report::RUNNING:
      return Attempt::RUNNING;
    case Report::FINISHED:
      return Attempt::FINISHED;
    case Report::KILLED:
      return Attempt::KILLED;
    case Report::FAILED:
      return Attempt::FAILED;
    default:
      return has_container ? Attempt::LAUNCHED : Attempt::SCHEDULED;
  }
}

void set_address(auto& report, const std::optional<MasterAddress>& address) {
  report.set_host(address ? address->host : "N/A");
  report.set_port(address ? address->port : -1);
  const bool has_page = address && !address->tracking_url.empty();
  report.set_tracking_url(has_page ? address->tracking_url : "N/A");
}

bool is_empty_or_any(const auto& wanted, auto fits) {
  return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), fits);
}

}  // namespace

Report application_report(const JobRecord& job) {
  const auto& summary = job.summary();
  const auto& master = master_of(job);
  Report report;
  *report.mutable_id() = application_id(summary.application);
  *report.mutable_attempt() = attempt_id(report.id(), master.attempt);
  report.set_user(summary.user);
  report.set_queue(summary.queue);
  report.set_name(printable(summary.name));
  report.set_type(printable(master.type));
  for (const auto& tag : master.tags) report.add_tags(printable(tag));
  report.set_unmanaged(master.unmanaged);
  report.mutable_priority()->set_value(summary.priority);
  set_address(report, master.address);
  report.set_original_tracking_url(report.tracking_url());

  report.set_state(state_of(job));
  report.set_final_status(final_status(summary.state));
  report.set_diagnostics(summary.message);
  report.set_started_ms(master.submitted_ms);
  report.set_finished_ms(job.job().finished_ms);
  report.set_progress(is_final(summary.state) ? 1 : 0);
  return report;
}

bool matches(const pb::ApplicationFilter& filter, const Report& report) {
  const auto is_type = [&](const auto& type) { return to_lower(type) == to_lower(report.type()); };
  const auto is_queue = [&](const std::string& queue) {
    return queue == report.queue() || report.queue().ends_with('.' + queue);
  };
  const auto is_tag = [&](const auto& tag) {
    return std::count(report.tags().begin(), report.tags().end(), tag) > 0;
  };
  return is_empty_or_any(filter.types(), is_type) && is_empty_or_any(filter.queues(), is_queue) &&
         is_empty_or_any(filter.tags(), is_tag) &&
         is_empty_or_any(filter.states(), [&](int state) { return state == report.state(); }) &&
         is_empty_or_any(filter.users(), [&](const auto& user) { return user == report.user(); }) &&
         (!filter.has_name() || filter.name() == report.name());
}

pb::AttemptReports attempt_reports(const JobRecord& job) {
  const auto& master = master_of(job);
  pb::AttemptReports all;
  for (std::uint32_t number = 1; number <= master.attempt; ++number) {
    auto& report = *all.add_reports();
    *report.mutable_id() = attempt_id(application_id(job.summary().application), number);
    set_address(report, number == master.attempt ? master.address : std::nullopt);
    report.set_state(pb::AttemptReport::FAILED);
    report.set_diagnostics("");
  }
  for (std::uint32_t index = 0; const auto* task = job.latest_attempt(index); ++index) {
    if (task->container->priority != master_priority) continue;
    auto& report = *all.mutable_reports(static_cast<int>(task->container->attempt) - 1);
    *report.mutable_master() = container_id(report.id(), index);
    report.set_diagnostics(task->attempt.status.message);
  }
  auto& latest = *all.mutable_reports()->rbegin();
  latest.set_state(state_of_attempt(job, latest.has_master()));
  return all;
}

pb::ContainerReport container_report(const JobRecord& job, const AttemptRecord& task) {
  const auto& status = task.attempt.status;
  const auto attempt =
      attempt_id(application_id(job.summary().application), task.container->attempt);
  pb::ContainerReport report;
  *report.mutable_id() = container_id(attempt, status.index);
  *report.mutable_size() = to_resource(task.container->size);
  report.set_state(is_final(status.state) ? pb::COMPLETE : pb::RUNNING);
  report.set_exit_status(is_final(status.state) ? exit_status(status) : never_started);
  report.set_diagnostics(status.message);
  report.set_log_url("heddle logs " + std::to_string(job.summary().id) + " --task " +
                     std::to_string(status.index));
  return report;
}

std::int32_t exit_status(const TaskStatus& ended) {
  switch (ended.state) {
    case State::succeeded:
      return 0;
    case State::cancelled:
    case State::lost:
      return aborted;
    case State::preempted:
      return preempted;
    case State::out_of_memory:
      return over_memory;
    default:
      const auto code = ended.exit_code.value_or(exit_code::heddle_error);
      return code == exit_code::heddle_error && !ended.message.empty() ? never_started : code;
  }
}

}  // namespace heddle::yarn
