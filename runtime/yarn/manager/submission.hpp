#pragma once

#include "protocol/job_update.hpp"
#include "protocol/yarn/client.pb.h"

namespace heddle::yarn {

struct Submitted {
  JobSpec job;  ///< Whose first task is the master.
  MasterStanding master;
};

/// `master_key` signs the token of each of its attempts. Throws `Error`.
Submitted read_submission(const pb::Submit::Context& context, const std::string& master_key,
                          bool can_fetch);

/// As many whole characters as fit.
std::string clip(std::string text, std::size_t bytes);

}  // namespace heddle::yarn
