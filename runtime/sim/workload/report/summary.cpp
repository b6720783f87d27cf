#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "runtime/base/csv.hpp"
#include "runtime/sim/workload/report/report.hpp"

namespace heddle::workload {
namespace {

std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string fates(const Results& results) {
  const auto& jobs = results.jobs;
  const std::initializer_list<std::pair<std::int64_t, std::string_view>> all{
      {jobs.succeeded, "succeeded"},
      {jobs.timed_out, "reached a time limit"},
      {jobs.running, results.fills ? "placed" : "still running"},
      {jobs.turned_away, "found no room"},
      {jobs.waiting, "still waiting"},
      {jobs.refused, "refused"}};
  std::vector<std::string> told;
  for (const auto& [count, fate] : all) {
    if (count > 0) told.push_back(fmt::format("{} {}", count, fate));
  }
  return fmt::format("{}", fmt::join(told, ", "));
}

}  // namespace

std::string headline(const Results& results) {
  const auto jobs = counted(results.jobs.submitted, "job");
  const auto nodes = counted(static_cast<std::int64_t>(results.nodes), "node");
  if (results.fills)
    return fmt::format("{} arrived at {} and none left: {}.", jobs, nodes, fates(results));
  return fmt::format("{} started {} on {} in {}: {}.", jobs, counted(results.tasks_started, "task"),
                     nodes, roughly(results.seconds), fates(results));
}

Grid utilisation_grid(const Results& results) {
  Grid grid{{"Resource", "Capacity", "Mean use", "Peak use"}};
  if (results.fills) grid.headings = {"Resource", "Capacity", "Allocated"};
  for (const auto& use : results.utilisation) {
    auto& row = grid.rows.emplace_back();
    row.emplace_back(gauge_name(use.gauge));
    row.push_back(use.gauge == gauge::memory ? format_megabytes(use.capacity)
                                             : fmt::format("{:.10g}", use.capacity));
    row.push_back(percent(results.fills ? use.last : use.mean));
    if (!results.fills) row.push_back(percent(use.peak));
  }
  return grid;
}

Grid queue_grid(const Results& results) {
  if (results.fills) {
    Grid grid{{"Queue", "Jobs", "Placed"}};
    for (const auto& queue : results.queues)
      grid.rows.push_back({queue.path, std::to_string(queue.jobs), std::to_string(queue.started)});
    return grid;
  }

  const bool has_gpus =
      std::ranges::any_of(results.queues, [](auto& queue) { return queue.gpu_hours > 0; });
  Grid grid{{"Queue", "Jobs", "Mean wait", "Median", "95th", "Longest", "Preempted", "CPU hours"}};
  if (has_gpus) grid.headings.emplace_back("GPU hours");
  for (const auto& queue : results.queues) {
    const auto wait = [&](std::size_t percentile) {
      return queue.started == 0 ? "" : roughly(queue.wait_percentiles.at(percentile));
    };
    grid.rows.push_back({queue.path, std::to_string(queue.jobs),
                         queue.started == 0 ? "" : roughly(queue.mean_wait), wait(50), wait(95),
                         wait(100), std::to_string(queue.preemptions),
                         fmt::format("{:.1f}", queue.cpu_hours)});
    if (has_gpus) grid.rows.back().push_back(fmt::format("{:.1f}", queue.gpu_hours));
  }
  return grid;
}

Grid locality_grid(const Results& results) {
  Grid grid{{"Tasks a job", "Jobs", "Tasks", "On node", "In rack", "Elsewhere", "Mean wait",
             "Mean time"}};
  for (const auto& row : results.locality) {
    grid.rows.push_back({size_name(row), std::to_string(row.jobs), std::to_string(row.all_tasks()),
                         percent(row.share(0)), percent(row.share(1)), percent(row.share(2)),
                         roughly(row.mean_wait), roughly(row.mean_duration)});
  }
  return grid;
}

std::string_view gauge_name(std::size_t gauge) {
  constexpr std::array<std::string_view, gauge::count> names{"CPUs", "Memory", "GPUs", "Waiting"};
  return names.at(gauge);
}

std::string size_name(const LocalityResults& row) {
  if (row.least == row.most) return std::to_string(row.least);
  if (row.most == limits::tasks_per_job) return fmt::format("over {}", row.least - 1);
  return fmt::format("{}-{}", row.least, row.most);
}

std::string roughly(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 60 * minute;
  if (seconds < minute) return fmt::format("{:g}s", std::round(seconds * 100) / 100);
  double grain = 1;
  if (seconds >= hour) grain = seconds >= 24 * hour ? hour : minute;
  return format_duration(std::chrono::seconds{std::llround(std::round(seconds / grain) * grain)});
}

std::string placement_row(const Job& job, const TaskStatus& task) {
  const auto name = job.tasks == 1 ? job.name : fmt::format("{}#{}", job.name, task.index);
  return csv_line({name, task.node, fmt::to_string(fmt::join(task.devices, "|"))});
}

}  // namespace heddle::workload
