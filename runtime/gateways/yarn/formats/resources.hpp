#pragma once

#include <span>

#include "heddle/cluster.hpp"
#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// With no entry for a zero, since clients list every type that they know. Throws `Error`.
Amounts to_amounts(const pb::Resource& resource);
/// In whole units, rounded down.
pb::Resource to_resource(const Amounts& amounts);
pb::ResourceType resource_type(std::string_view kind);
/// YARN's names for the kinds beyond memory and cores that a client should know of. GPUs and FPGAs
/// are always among them, so that its files still hold when the first is installed.
std::vector<std::string> extra_types(std::span<const NodeStatus> nodes);

}  // namespace heddle::yarn
