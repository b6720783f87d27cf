#include "runtime/cli/submission.hpp"

#include "runtime/cli/console.hpp"
#include "runtime/forms/places.hpp"

namespace heddle::cli {

JobId submit_and_warn(Client& client, JobSpec job, bool attach) {
  // Asked first, since nothing must fail between a job's acceptance and the news of it.
  const auto warnings =
      names_places(job) ? misspelt_places(job, client.nodes()) : std::vector<std::string>{};
  const auto id = client.submit(std::move(job), attach);
  for (const auto& warning : warnings) warn("--" + warning);
  return id;
}

}  // namespace heddle::cli
