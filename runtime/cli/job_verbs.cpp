#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/job_file.hpp"
#include "runtime/cli/progress.hpp"
#include "runtime/cli/status_reporter.hpp"
#include "runtime/cli/submission.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Shows the job's progress until it has ended.
void watch(Client& client, JobId id, Console& console) try {
  const auto began = Clock::now();
  const auto show = [&](const JobSummary& job) {
    const auto elapsed = std::chrono::floor<std::chrono::milliseconds>(Clock::now() - began);
    console.show_progress(is_final(job.state) ? "" : progress_line(job, elapsed));
  };
  client.watch(id, {.on_progress = show});
} catch (const Error& fault) {
  // Anyone may wait for a job, but only its owner may watch it.
  if (fault.kind() != Error::Kind::refused) throw;
}

}  // namespace

int verbs::submit(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  auto draft = read_job(invocation, {{"Options", {cluster.option(), format.option()}}});
  for (const auto& warning : draft.warnings) warn(warning);
  auto client = cluster.connect();
  check_shards(client, draft);
  const auto job = submit_and_warn(client, std::move(draft.spec));
  print(format.json ? submitted_as_json(job) : fmt::format("{}\n", job));
  return 0;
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
  constexpr std::uint32_t screenful = 32;
  all = all || format.json || client.summary(job).counts.total <= screenful;
  auto status = all ? client.show(job) : client.outline(job);
  if (!is_final(status.job.state)) {
    if (const auto reasons = client.why(job); !reasons.empty())
      status.job.waiting = reasons.front();
  }
  print(format.json ? as_json(status) : as_text(status, all, this_moment(), Palette::of_stdout()));
  return 0;
}

int verbs::why(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  const auto id = parse_job_id(invocation.parse({cluster.option(), format.option()}).front());
  auto client = cluster.connect();
  const auto reasons = client.why(id);
  if (format.json || !reasons.empty()) {
    print(format.json ? as_json(reasons) : as_text(reasons));
  } else {
    const auto job = client.summary(id);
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
  const auto listed = cluster.connect().jobs(all);
  print(format.json ? as_json(listed) : as_text(listed, this_moment(), Palette::of_stdout()));
  if (Console console; listed.empty() && !all && !format.json && console.on_terminal()) {
    console.say("no job is pending or running; --all also lists those that have ended");
  }
  return 0;
}

int verbs::wait(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  const auto ids = parse_job_ids(invocation.parse({cluster.option(), format.option()}));
  Console console;
  auto client = cluster.connect();
  client.on_outage([&](std::string_view, std::uint32_t tries) {
    if (tries == 1) console.say(manager_is_away);
  });

  std::vector<JobSummary> ended;
  int code = 0;
  for (const auto id : ids) {
    if (console.on_terminal()) watch(client, id, console);
    const auto& job = ended.emplace_back(client.wait(id));
    if (job.state != State::succeeded) console.say(describe_failure(job));
    if (code == 0) code = exit_code_of(job);
  }
  if (format.json) print(as_json(ended));
  return code;
}

}  // namespace heddle::cli
