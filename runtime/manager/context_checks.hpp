#pragma once

#include "heddle/job.hpp"

// The bounds on what a client sends of its script and its process. Both throw `Error`.
namespace heddle {

void check_script_size(std::string_view text);
void check_context(const JobSpec& job);

}  // namespace heddle
