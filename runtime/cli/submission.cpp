#include "runtime/cli/submission.hpp"

#include <fmt/core.h>

#include "runtime/cli/console.hpp"
#include "runtime/client/forms/shard_hosts.hpp"
#include "runtime/client/forms/warnings.hpp"

namespace heddle::cli {

void check_shards(Client& client, const JobDraft& job) {
  if (!may_name_hosts(job.spec, job.shard_source)) return;
  for (const auto& warning : check_shard_hosts(job.spec, job.shard_source, client.nodes()))
    warn(warning);
}

JobId submit_and_warn(Client& client, JobSpec job, bool attach) {
  // Asked first, since nothing must fail between a job's acceptance and the news of it.
  const auto warnings =
      names_places(job) ? misspelt_places(job, client.nodes()) : std::vector<std::string>{};
  const auto priority = job.priority;
  const auto id = client.submit(std::move(job), attach);
  for (const auto& warning : warnings) warn("--" + warning);
  warn_if_capped(client, id, priority);
  return id;
}

void warn_if_capped(Client& client, JobId job, std::optional<int> priority) try {
  if (!priority) return;
  if (const auto warning = capped_priority(client.summary(job), priority)) warn(*warning);
} catch (const Error& fault) {
  warn(fmt::format("the priority that job {} got is not known: {}", job, fault.what()));
}

}  // namespace heddle::cli
