#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/job_file.hpp"
#include "runtime/cli/narrator.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/forms/values.hpp"

namespace heddle::cli {

int verbs::submit(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  auto draft = read_job(invocation, {{"Options", {cluster.option(), format.option()}}});
  for (const auto& warning : draft.warnings) warn(warning);
  const auto job = cluster.connect().submit(std::move(draft.spec));
  print(format.json ? submitted_as_json(job) : fmt::format("{}\n", job));
  return 0;
}

int verbs::wait(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  const auto ids = parse_job_ids(invocation.parse({cluster.option(), format.option()}));
  auto client = cluster.connect();
  std::vector<JobSummary> ended;
  int code = 0;
  for (const auto id : ids) {
    const auto& job = ended.emplace_back(client.wait(id));
    if (job.state != State::succeeded) say(describe_failure(job));
    if (code == 0) code = exit_code_of(job);
  }
  if (format.json) format.print(ended);
  return code;
}

int verbs::show(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  bool all = false;
  const auto job = parse_job_id(
      invocation
          .parse({cluster.option(), format.option(),
                  switch_option("all", "List every task, however many there are", all, 'a')})
          .front());
  auto client = cluster.connect();
  auto status = client.show(job);
  if (status.job.counts.pending() > 0) {
    if (const auto reasons = client.why(job); !reasons.empty())
      status.job.waiting = reasons.front();
  }
  print(format.json ? as_json(status) : as_text(status, all));
  return 0;
}

int verbs::why(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  const auto id = parse_job_id(invocation.parse({cluster.option(), format.option()}).front());
  auto client = cluster.connect();
  const auto reasons = client.why(id);
  if (format.json || !reasons.empty()) {
    format.print(reasons);
  } else {
    const auto job = client.show(id).job;
    print(fmt::format("Nothing holds job {} back; its state is {}{}\n", id, to_string(job.state),
                      job.message.empty() ? "" : " (" + printable(job.message) + ")"));
  }
  return 0;
}

int verbs::jobs(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  bool all = false;
  invocation.parse({cluster.option(), format.option(),
                    switch_option("all", "Include the jobs that have ended", all, 'a')});
  format.print(cluster.connect().jobs(all));
  return 0;
}

}  // namespace heddle::cli
