#pragma once

#include "heddle/job.hpp"
#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// With no entry for a zero, since clients list every type that they know. Throws `Error`.
Amounts to_amounts(const pb::Resource& resource);
/// In whole units, rounded down.
pb::Resource to_resource(const Amounts& amounts);
pb::ResourceType resource_type(std::string_view kind);

}  // namespace heddle::yarn
