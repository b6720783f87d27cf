#pragma once

#include <map>
#include <string>

#include "protocol/yarn/container.pb.h"
#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// Throws `Error` if no node could start it. `can_fetch` is whether the operator has given a
/// command for other schemes than file.
void check(const pb::LaunchContext& context, bool can_fetch);

bool is_local(const pb::LaunchContext::Url& url);
std::string to_string(const pb::LaunchContext::Url& url);

// A container is a task whose command is `heddle yarn-container`, and whose environment tells that
// what to do. So it is stored, started and adopted as every task is.

using Environment = std::map<std::string, std::string>;

void pack(Environment& env, const pb::ContainerOrder& order);
void pack(Environment& env, const pb::ContainerSite& site);

// These remove what they read, and throw `Error`.
pb::ContainerOrder unpack_order(Environment& env);
pb::ContainerSite unpack_site(Environment& env);

}  // namespace heddle::yarn
