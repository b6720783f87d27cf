#pragma once

#include <span>
#include <string>
#include <string_view>

#include "heddle/job.hpp"
#include "runtime/sim/workload/results.hpp"

namespace heddle::workload {

/// One line.
std::string as_json(const Results& results);

/// Something that the results came from, such as a file or an option.
struct Input {
  std::string name;
  std::string value;
};

/// A page with no script, which loads nothing else.
std::string as_html(const Results& results, std::span<const Input> inputs);

inline constexpr std::string_view placements_header = "name,node,gpus\n";
/// A row of CSV for an attempt that has just started.
std::string placement_row(const Job& job, const TaskStatus& task);

}  // namespace heddle::workload
