#pragma once

#include "heddle/client.hpp"
#include "runtime/forms/job_options.hpp"

namespace heddle::cli {

/// Throws `Error` if the cluster's nodes show that the file of `--each` has been misread.
void check_shards(Client& client, const JobDraft& job);

/// Submits the job, and warns of misspelt nodes if it is taken.
JobId submit_and_warn(Client& client, JobSpec job, bool attach = false);

}  // namespace heddle::cli
