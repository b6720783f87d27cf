#pragma once

#include <string>
#include <vector>

#include "protocol/model/attempt.hpp"

namespace heddle::keeper {

/// The task's variables as NAME=VALUE, with those that were left to the node made true of it.
/// The caller has the task's user and folder.
std::vector<std::string> environment_of(const Launch& launch);

}  // namespace heddle::keeper
