#pragma once

#include "heddle/client.hpp"

namespace heddle::cli {

/// Submits the job, and warns of misspelt nodes if it is taken.
JobId submit_and_warn(Client& client, JobSpec job, bool attach = false);

}  // namespace heddle::cli
