#include "actors/application/job.hpp"

#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "protocol/text.hpp"

namespace heddle {
namespace {

std::vector<std::string> command_for(std::vector<std::string> command, const Shard& shard) {
  const auto has_slot = [](const std::string& word) {
    return word.find("{}") != std::string::npos;
  };
  if (std::ranges::none_of(command, has_slot)) command.emplace_back("{}");
  for (auto& word : command) boost::replace_all(word, "{}", shard.argument);
  return command;
}

}  // namespace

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
               .priority = admission_.priority},
      backlog_{*spec_, std::exchange(admission_.sites, {})} {
  summary_.counts.total = backlog_.size();
}

void Job::restore(JobUpdate history) {
  summary_ = std::move(history.standing.summary);
  cancelled_ = history.standing.cancelled;
  first_failure_ = std::move(history.standing.first_failure);
  for (const auto& record : history.attempts) backlog_.skip(record.attempt.key.task);
  if (cancelled_) backlog_.clear();

  auto grants = std::exchange(admission_.grants, {});
  for (auto& record : history.attempts) {
    const auto key = record.attempt.key;
    if (record.attempt.status.state == State::running) {
      running_[key.task] = {std::move(record.attempt), grants[key.task], record.failures};
      task_by_grant_[grants[key.task].serial] = key.task;
    } else if (record.again && !cancelled_) {
      to_retry_[key.task] = {key.number, record.failures};
      backlog_.put_back(key.task);
    }
  }
}

std::optional<Launch> Job::bind(const Grant& grant) {
  --asked_;
  if (backlog_.size() == 0 || running_.size() >= admission_.most_running) {
    releases_.push_back(grant.id);
    return std::nullopt;
  }

  auto [task, locality] = backlog_.take(*grant.site);
  const bool names_hosts =
      !spec_->prefer.empty() || (!spec_->each.empty() && !spec_->each[task].hosts.empty());
  if (!names_hosts && !spec_->require.empty()) locality = Locality::node;
  const auto before = to_retry_.extract(task);
  const auto history = before ? before.mapped() : History{};

  auto& running = running_[task] = {.attempt = {.key = {epoch_, id(), task, history.attempts + 1},
                                                .status = {.index = task,
                                                           .state = State::running,
                                                           .node = grant.site->host.name,
                                                           .locality = locality,
                                                           .attempts = history.attempts + 1}},
                                    .grant = grant.id,
                                    .failures = history.failures};
  for (const auto& share : grant.devices) running.attempt.status.devices.push_back(share.id);
  task_by_grant_[grant.id.serial] = task;
  changed_.push_back({running.attempt, false, history.failures, grant.devices});
  summary_.state = State::running;
  return launch_of(running, grant);
}

Launch Job::launch_of(const Running& running, const Grant& grant) const {
  const auto& [key, status, output] = running.attempt;
  Launch launch{.key = key,
                .command = spec_->each.empty() ? spec_->command
                                               : command_for(spec_->command, spec_->each[key.task]),
                .env = spec_->env,
                .cwd = spec_->cwd,
                .time_limit = spec_->time_limit,
                .kill_grace = admission_.kill_grace,
                .devices = grant.devices,
                .bitstream = spec_->bitstream,
                .cpus = admission_.cpus,
                .memory_limit_mb = spec_->memory_mb.value_or(0),
                .user = summary_.user,
                .lease = lease_};
  launch.env["HEDDLE_JOB"] = std::to_string(key.job);
  launch.env["HEDDLE_TASK"] = std::to_string(key.task);
  launch.env["HEDDLE_TASKS"] = std::to_string(summary_.counts.total);
  launch.env["HEDDLE_ATTEMPT"] = std::to_string(key.number);
  launch.env["HEDDLE_NODE"] = status.node;
  launch.env["HEDDLE_LOCALITY"] = to_string(status.locality);
  return launch;
}

void Job::end(const AttemptKey& key, const Outcome& outcome) {
  const auto found = running_.find(key.task);
  if (found == running_.end() || found->second.attempt.key != key) return;
  auto [attempt, grant, failures] = std::move(found->second);
  running_.erase(found);
  task_by_grant_.erase(grant.serial);
  releases_.push_back(grant);

  // A manager may have stopped it, and died before its reason for that was on disk.
  const bool disowned = outcome.state == State::cancelled && !cancelled_;
  const bool lost = outcome.state == State::lost || disowned;
  auto& task = attempt.status;
  task.state = outcome.state;
  if (lost) task.state = cancelled_ ? State::cancelled : State::lost;
  task.message = disowned ? "an earlier manager stopped it" : outcome.message;
  if (!lost) task.exit_code = outcome.exit_code;
  attempt.output = outcome.output;

  const bool succeeded = task.state == State::succeeded;
  const bool again = !succeeded && !cancelled_ && (lost || ++failures <= spec_->retries);
  if (again) {
    to_retry_[key.task] = {key.number, failures};
    backlog_.put_back(key.task);
  } else if (succeeded) {
    ++summary_.counts.succeeded;
  } else {
    note_failure(task);
  }
  changed_.push_back({std::move(attempt), again, failures});
  conclude();
}

std::optional<AttemptKey> Job::revoke(GrantId grant) {
  const auto found = task_by_grant_.find(grant.serial);
  if (found == task_by_grant_.end()) return std::nullopt;
  const auto key = running_.at(found->second).attempt.key;
  end(key, {.state = State::lost, .message = "its node was lost"});
  return key;
}

void Job::cancel(std::string why) {
  if (is_over() || std::exchange(cancelled_, true)) return;
  summary_.message = std::move(why);
  summary_.counts.failed += backlog_.size();
  backlog_.clear();
  to_retry_.clear();
  conclude();
}

void Job::note_failure(const TaskStatus& task) {
  ++summary_.counts.failed;
  if (!first_failure_ && !cancelled_) first_failure_ = task;
}

void Job::conclude() {
  if (!running_.empty() || backlog_.size() > 0) return;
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
  } else {
    summary_.state = State::succeeded;
    summary_.exit_code = 0;
    summary_.message.clear();
  }
}

Adjustment Job::take_adjustment() {
  if (!begun_) return {};
  const auto room = std::int64_t{admission_.most_running} - std::ssize(running_);
  const auto wanted = std::min<std::int64_t>(backlog_.size(), room);
  return {wanted - std::exchange(asked_, wanted), backlog_.take_changes()};
}

JobUpdate Job::take_update() {
  summary_.counts.running = running_.size();
  return {{summary_, cancelled_, first_failure_}, std::exchange(changed_, {})};
}

}  // namespace heddle
