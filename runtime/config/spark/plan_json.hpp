#pragma once

#include <string>

#include "runtime/config/spark/plan.hpp"
#include "runtime/config/spark/refusal.hpp"

// What `spark-plan --json` prints: one line each. Scripts rely on the fields' names.
namespace heddle::spark {

std::string to_json_line(const Plan& plan);
std::string to_json_line(const Refusal& refusal);

}  // namespace heddle::spark
