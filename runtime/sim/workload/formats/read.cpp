#include "runtime/sim/workload/formats/read.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle::workload {
namespace {

Workload read_any(const Source& source, const Assumptions& assumptions) {
  if (auto workload = read_openb(source, assumptions)) return std::move(*workload);
  if (auto workload = read_swf(source)) return std::move(*workload);
  if (auto workload = read_swim(source, assumptions)) return std::move(*workload);
  throw Error{fmt::format(
      "{} is not a workload; expected openb's CSV with a cpu_milli column, SWIM's 6 fields a line, "
      "or SWF's 18",
      printable(source.name))};
}

/// A job that follows another has that one's time, so a stable sort keeps the two together.
void put_in_order(Workload& workload, const Source& source, double speedup) {
  auto& jobs = workload.jobs;
  if (!std::ranges::is_sorted(jobs, {}, &Job::arrives))
    std::ranges::stable_sort(jobs, {}, &Job::arrives);
  const auto first = jobs.front().arrives;
  if ((jobs.back().arrives - first) / speedup > limits::workload_time) {
    throw Error{fmt::format("the jobs of {} arrive over more than {} days; times are in seconds",
                            printable(source.name), limits::workload_time.count())};
  }
  for (auto& job : jobs) job.arrives = std::chrono::round<Span>((job.arrives - first) / speedup);
}

}  // namespace

Workload read_workload(const Source& source, const Assumptions& assumptions) {
  auto workload = read_any(source, assumptions);
  if (workload.jobs.empty())
    throw Error{fmt::format("{} has no job that could be run", printable(source.name))};

  std::int64_t tasks = 0;
  for (const auto& job : workload.jobs) tasks += job.tasks;
  if (tasks > limits::workload_tasks) {
    throw Error{fmt::format("{} makes {} tasks, and the limit is {}; simulate a part of it",
                            printable(source.name), tasks, limits::workload_tasks)};
  }
  put_in_order(workload, source, workload.fills ? 1 : assumptions.speedup);
  return workload;
}

void add_job(Workload& workload, Job job, const Rows& rows) {
  if (workload.jobs.size() == limits::workload_jobs)
    throw rows.fault(fmt::format("a workload has at most {} jobs", limits::workload_jobs));
  if (job.runs_for > limits::workload_time)
    throw rows.fault(fmt::format("a task runs for at most {} days", limits::workload_time.count()));
  workload.jobs.push_back(std::move(job));
}

void warn_of_titles(Workload& workload, const Source& source, const Rows& rows) {
  if (rows.titles() == 0) return;
  workload.warnings.push_back(fmt::format("{} begins with {} line(s) that are not jobs",
                                          printable(source.name), rows.titles()));
}

std::string_view to_string(Format format) {
  constexpr std::array<std::string_view, 3> names{"openb", "swim", "swf"};
  return names.at(static_cast<std::size_t>(format));
}

}  // namespace heddle::workload
