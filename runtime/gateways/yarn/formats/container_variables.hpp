#pragma once

#include <map>
#include <string>

#include "protocol/yarn/container.pb.h"

// A container is a task whose command is `heddle yarn-container`, and whose environment tells that
// what to do. So it is stored, started and adopted as every task is.
namespace heddle::yarn {

using Environment = std::map<std::string, std::string>;

void pack(Environment& env, const pb::ContainerOrder& order);
void pack(Environment& env, const pb::ContainerSite& site);

// These remove what they read, and throw `Error`.
pb::ContainerOrder unpack_order(Environment& env);
pb::ContainerSite unpack_site(Environment& env);

}  // namespace heddle::yarn
