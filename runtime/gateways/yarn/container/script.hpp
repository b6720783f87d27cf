#pragma once

#include <set>
#include <string>

#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// The bash script that starts a container, in the form that YARN's clients quote their words for:
/// values are expanded once and the command twice. Variables among `fixed` are not exported.
std::string launch_script(const pb::LaunchContext& context, const std::string& log_folder,
                          const std::set<std::string>& fixed);

}  // namespace heddle::yarn
