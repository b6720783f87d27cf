#include "runtime/cli/common_options.hpp"
#include "runtime/cli/progress_bar.hpp"
#include "runtime/cli/status_reporter.hpp"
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
