#include "runtime/client/forms/priority.hpp"

#include <fmt/core.h>

namespace heddle {

std::optional<std::string> capped_priority(const JobSummary& job, std::optional<int> asked) {
  if (!asked || job.priority >= *asked) return std::nullopt;
  return fmt::format(
      "job {} has priority {} and not {}, since you may give it no more in queue {}; an admin sets "
      "that with the queue's maximum_user_priority and the cluster's maximum_priority",
      job.id, job.priority, *asked, job.queue);
}

}  // namespace heddle
