#pragma once

#include "heddle/client.hpp"
#include "runtime/client/forms/job_options.hpp"

namespace heddle::cli {

/// Throws `Error` if the cluster's nodes show that the file of `--each` has been misread.
void check_shards(Client& client, const JobDraft& job);

/// Submits the job, and warns of misspelt nodes if it is taken.
JobId submit_and_warn(Client& client, JobSpec job, bool attach = false);

/// Says so if the job got less than the `priority` that was asked. It throws no `Error`.
void warn_if_capped(Client& client, JobId job, std::optional<int> priority);

}  // namespace heddle::cli
