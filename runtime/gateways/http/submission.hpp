#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/client/forms/job_options.hpp"

namespace heddle::http {

/// The job that a request's body describes, by the keys of a job file. It never opens a file, since
/// that would be the manager's. Throws `Error`.
JobDraft read_submission(const nlohmann::json& body);

/// An option's name as the API writes it.
std::string as_key(std::string_view name);

}  // namespace heddle::http
