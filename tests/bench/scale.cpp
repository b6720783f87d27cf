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

nlohmann::ordered_json ratios_from(const Workload& usual) {
  auto pending = usual;
  pending.smallest_batch *= factor;
  pending.largest_batch *= factor;
  auto nodes = pending;  // With as much more work, or the others would only idle.
  nodes.nodes *= factor;
  auto queues = usual;
  queues.top_queues *= factor;
  auto jobs = usual;
  jobs.applications *= factor;
  return {{"nodes", median_ratio(nodes, usual)},
          {"queues", median_ratio(queues, usual)},
          {"jobs", median_ratio(jobs, usual)},
          {"pending", median_ratio(pending, usual)}};
}

}  // namespace

std::string measure_scaling() {
  return nlohmann::ordered_json{{"yarn", ratios_from({})},
                                {"heddle", ratios_from({.as_deployed = true})}}
      .dump();
}

}  // namespace heddle::bench
