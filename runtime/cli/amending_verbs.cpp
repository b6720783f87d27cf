// The verbs that change a job after its submission.

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/submission.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::cli {
namespace {

/// One wrong number must not keep the other jobs from their turn.
int for_each_job(const ClusterChoice& cluster, const std::vector<std::string>& operands,
                 const std::function<void(Client&, JobId)>& act) {
  const auto ids = parse_job_ids(operands);
  auto client = cluster.connect();
  int code = 0;
  for (const auto id : ids) {
    try {
      act(client, id);
    } catch (const Error& fault) {
      if (fault.kind() == Error::Kind::unreachable) throw;
      say(fault.what());
      code = 1;
    }
  }
  return code;
}

int act_on_jobs(const Invocation& invocation, void (Client::*act)(JobId)) {
  ClusterChoice cluster;
  const auto operands = invocation.parse({cluster.option()});
  return for_each_job(cluster, operands, act);
}

Option tasks_option(std::string_view help, std::vector<TaskRange>& tasks) {
  return {"task", "TASKS", help, [&tasks](const std::string& value) {
            std::ranges::copy(parse_tasks(value), std::back_inserter(tasks));
          }};
}

Option time_option(std::optional<std::chrono::milliseconds>& limit) {
  return {"time", "TIME", "The new limit for each attempt, such as 2h, or none",
          [&limit](const std::string& value) { limit = parse_time_limit(value); }};
}

}  // namespace

int verbs::cancel(const Invocation& invocation) {
  ClusterChoice cluster;
  std::vector<TaskRange> tasks;
  const auto operands =
      invocation.parse({cluster.option(), tasks_option("Only these tasks, as in 3,10-19", tasks)});
  return for_each_job(cluster, operands, [&](Client& client, JobId job) {
    if (tasks.empty()) return client.cancel(job);
    client.cancel(job, tasks);
  });
}

int verbs::retry(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  Retry which;
  const auto operands = invocation.parse(
      {cluster.option(), format.option(),
       switch_option("failed", "The tasks that failed, timed out or ran out of memory",
                     which.failed),
       switch_option("cancelled", "The tasks that were cancelled", which.cancelled),
       tasks_option("These tasks, however they ended", which.tasks),
       time_option(which.time_limit)});
  const auto job = parse_job_id(operands.front());

  auto client = cluster.connect();
  const auto tasks = client.retry(job, which, say);
  if (tasks > 0 && which.time_limit) say(fmt::format("job {} has its new time limit", job));
  if (tasks == 0 && !which.tasks.empty())
    throw Error{fmt::format("none of those tasks of job {} has ended; cancel them first", job)};
  for (const auto& reason : client.why(job)) {
    if (reason.kind == Reason::Kind::held) say(reason.message);
  }
  if (format.json) {
    print(retried_as_json(job, tasks));
  } else if (tasks == 0) {
    print(fmt::format("Job {} has no such task to run again\n", job));
  } else {
    print(fmt::format("Job {} runs {} task{} again\n", job, tasks, tasks == 1 ? "" : "s"));
  }
  return 0;
}

int verbs::hold(const Invocation& invocation) { return act_on_jobs(invocation, &Client::hold); }

int verbs::release(const Invocation& invocation) {
  return act_on_jobs(invocation, &Client::release);
}

int verbs::update(const Invocation& invocation) {
  ClusterChoice cluster;
  Revision revision;
  const auto operands =
      invocation.parse({cluster.option(),
                        time_option(revision.time_limit),
                        {"priority", "N", "The new priority", [&](const std::string& value) {
                           revision.priority = parse_priority(value);
                         }}});
  if (!revision.priority && !revision.time_limit)
    throw invocation.misuse("there is nothing to change; give --time or --priority");
  return for_each_job(cluster, operands, [&](Client& client, JobId job) {
    client.update(job, revision);
    warn_if_capped(client, job, revision.priority);
  });
}

}  // namespace heddle::cli
