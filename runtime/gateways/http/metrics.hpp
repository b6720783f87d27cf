#pragma once

#include "protocol/wire/wire.hpp"
#include "runtime/gateways/http/job_meters.hpp"
#include "runtime/manager/store/store.hpp"

namespace heddle::http {

/// Prometheus's text. Anyone may read it, so it names no job and no user.
std::string metrics_of(const wire::ClusterStatus& cluster, const Store& store, JobMeters& meters,
                       std::chrono::system_clock::time_point now);

}  // namespace heddle::http
