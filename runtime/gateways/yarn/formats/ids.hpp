#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "protocol/yarn/records.pb.h"

// YARN's names. Container 1 is task 0 of its job, and so on through all of the attempts.
namespace heddle::yarn {

/// "application_1700000000000_0001", and the like.
std::string to_string(const pb::ApplicationId& id);
std::string to_string(const pb::AttemptId& id);
std::string to_string(const pb::ContainerId& id);
/// HOST:PORT.
std::string to_string(const pb::NodeId& id);

/// From what `to_string` has made.
pb::ApplicationId application_id(std::string_view name);
pb::AttemptId attempt_id(const pb::ApplicationId& application, std::uint32_t number);
pb::ContainerId container_id(const pb::AttemptId& attempt, std::uint32_t task);
pb::NodeId node_id(const std::string& host, std::uint16_t port);

/// None if no task could have that number.
std::optional<std::uint32_t> task_of(const pb::ContainerId& id);

}  // namespace heddle::yarn
