#pragma once

#include "protocol/model/job_update.hpp"
#include "protocol/yarn/client.pb.h"
#include "protocol/yarn/container.pb.h"
#include "runtime/gateways/yarn/manager/policy.hpp"

namespace heddle::yarn {

struct Submitted {
  JobSpec job;  ///< Whose first task is the master.
  MasterState master;
};

/// `master_key` signs the token of each of its attempts. Throws `Error`.
Submitted read_submission(const pb::Submit::Context& context, const std::string& user,
                          const std::string& master_key, const Policy& policy);

/// For any container of that user's application.
pb::ContainerOrder order_for(const pb::ApplicationId& id, const std::string& user,
                             const Policy& policy);

/// As many whole characters as fit.
std::string clip(std::string text, std::size_t bytes);

}  // namespace heddle::yarn
