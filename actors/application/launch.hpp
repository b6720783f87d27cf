#pragma once

#include "protocol/allocation.hpp"
#include "protocol/wire.hpp"

namespace heddle {

/// What a node needs to start one attempt of a job, but for its user and its lease.
Launch launch_of(const JobSpec& spec, const Admission& admission, const wire::Attempt& attempt,
                 const Grant& grant);

/// Whether the job has asked to be warned, and so can be trusted to survive a warning.
bool expects_warnings(const JobSpec& spec);
int warning_signal(const JobSpec& spec);

}  // namespace heddle
