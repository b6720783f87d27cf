#pragma once

#include <string>
#include <vector>

#include "runtime/sim/workload/results.hpp"

// Results in words and tables, for the terminal and the page alike.
namespace heddle::workload {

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

}  // namespace heddle::workload
