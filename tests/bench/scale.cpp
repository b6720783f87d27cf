#include "tests/bench/scale.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "tests/bench/allocate.hpp"

namespace heddle::bench {
namespace {

constexpr std::uint32_t factor = 10;
constexpr std::size_t rounds = 5;

double cost_of(const Workload& workload) {
  const auto result = allocate(workload);
  return result.cpu_seconds / static_cast<double>(result.allocations);
}

/// Each round measures both, so that they meet the same noise.
double median_ratio(const Workload& grown, const Workload& usual) {
  std::vector<double> ratios(rounds);
  std::ranges::generate(ratios, [&] { return cost_of(grown) / cost_of(usual); });
  std::ranges::sort(ratios);
  return ratios[rounds / 2];
}

double ratio_for_jobs(const Workload& usual) {
  auto jobs = usual;
  jobs.applications *= factor;
  return median_ratio(jobs, usual);
}

nlohmann::ordered_json ratios_from(const Workload& usual) {
  auto pending = usual;
  pending.smallest_batch *= factor;
  pending.largest_batch *= factor;
  auto nodes = pending;  // With as much more work, or the others would only idle.
  nodes.nodes *= factor;
  auto queues = usual;
  queues.top_queues *= factor;
  return {{"nodes", median_ratio(nodes, usual)},
          {"queues", median_ratio(queues, usual)},
          {"jobs", ratio_for_jobs(usual)},
          {"pending", median_ratio(pending, usual)}};
}

}  // namespace

std::string measure_scaling() {
  auto heddle = ratios_from({.as_deployed = true});
  for (const auto& [name, limit] : {std::pair{"jobs_at_queue_maximum", "maximum = { cpus = 50 }"},
                                    {"jobs_at_user_limit", "user_limit_factor = 0.1"},
                                    {"jobs_at_user_maximum", "maximum_per_user = { cpus = 8 }"}}) {
    // The first tick is the backlog's arrival, which costs by its jobs and makes no more grants.
    heddle[name] = ratio_for_jobs(
        {.nodes = 100, .ticks = 200, .untimed_ticks = 1, .as_deployed = true, .limit = limit});
  }
  return nlohmann::ordered_json{{"yarn", ratios_from({})}, {"heddle", heddle}}.dump();
}

}  // namespace heddle::bench
