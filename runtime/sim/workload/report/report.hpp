#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/job.hpp"
#include "runtime/sim/workload/results.hpp"

namespace heddle::workload {

// Results in words and tables, for the terminal and the page alike.

struct Grid {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;  ///< Empty if there is nothing to tell.
};

/// What was run, and what became of the jobs.
std::string headline(const Results& results);
Grid utilisation_grid(const Results& results);
Grid queue_grid(const Results& results);
Grid locality_grid(const Results& results);

std::string_view gauge_name(std::size_t gauge);
/// "3-20".
std::string size_name(const LocalityResults& row);
/// "0.25s", "41s", "3m20s", "2d4h": to two units at most.
std::string roughly(double seconds);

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
