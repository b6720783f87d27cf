#pragma once

#include <string>

#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// Throws `Error` if no node could start it. `can_fetch` is whether the operator has given a
/// command for other schemes than file.
void check(const pb::LaunchContext& context, bool can_fetch);

bool is_local(const pb::LaunchContext::Url& url);
std::string to_string(const pb::LaunchContext::Url& url);

}  // namespace heddle::yarn
