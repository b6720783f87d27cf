#pragma once

#include <filesystem>

#include "runtime/sim/workload/formats/read.hpp"
#include "runtime/sim/workload/report/report.hpp"
#include "runtime/sim/workload/routing.hpp"

namespace heddle::cli {

struct SimulationRequest {
  std::filesystem::path tasks;
  std::filesystem::path nodes;
  std::vector<std::filesystem::path> config;
  std::filesystem::path placements;
  std::filesystem::path report;
  bool json = false;
  std::vector<workload::Route> routes;
  workload::Assumptions assumptions;
  std::uint64_t seed = 1;
  bool all_heartbeats = false;
  std::vector<workload::Input> inputs;  ///< The options that shaped the results, as given.
};

/// Plays the workload, writes the files and prints the results. Throws `Error`.
void run_simulation(const SimulationRequest& request);

}  // namespace heddle::cli
