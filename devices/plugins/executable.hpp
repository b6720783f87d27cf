#pragma once

#include <memory>

#include "devices/plugins/machine.hpp"
#include "protocol/model/limits.hpp"

namespace heddle::plugins {

/// Runs `program` once for each call, with the JSON protocol of docs/device-plugins.md.
/// `time_limit` is for each call but `scrub` and `program`, which get `limits::programming_time`.
std::shared_ptr<DevicePlugin> executable_plugin(
    const Machine& machine, std::string name, const std::filesystem::path& program,
    std::chrono::milliseconds time_limit = limits::tool_time);

}  // namespace heddle::plugins
